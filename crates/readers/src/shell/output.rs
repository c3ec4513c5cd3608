//! What `echo`, `printf` and a few other programs print.

use super::syntax::{Escapes, unescape};
use crate::limits::{Budget, Result};
use crate::word::{UNKNOWN, Word};

pub fn echo(arguments: &[Word], budget: &mut Budget) -> Result<Word> {
    let is_option = |word: &&Word| {
        word.text
            .strip_prefix('-')
            .is_some_and(|it| !it.is_empty() && it.chars().all(|it| "neE".contains(it)))
    };
    let (options, operands) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|it| it.text.contains(letter));
    let text = Word::join(operands, " ", budget)?;
    budget.spend(text.text.len())?;
    let end = if has('n') { "" } else { "\n" };
    let line = text.with_text(if has('e') {
        unescape(&text.text, Escapes::Echo) + end
    } else {
        format!("{}{end}", text.text)
    });
    // Shells differ on whether `echo` reads escapes, and a pattern prints the names of files.
    Ok(if text.text.contains('\\') || text.is_pattern { line.uncertain() } else { line })
}

pub fn printf(arguments: &[Word], budget: &mut Budget) -> Result<Word> {
    let arguments = if arguments.first().is_some_and(|it| &*it.text == "--") {
        arguments.get(1..).unwrap_or_default()
    } else {
        arguments
    };
    let Some((format, values)) = arguments.split_first() else { return Ok(Word::new("")) };
    let (mut text, mut values) = (String::new(), values.iter());
    loop {
        let (left, mut rest) = (values.len(), &*format.text);
        budget.spend(rest.len())?;
        while let Some((before, after)) = rest.split_once('%') {
            text.push_str(&unescape(before, Escapes::Printf));
            let (conversion, beyond) = after.split_at(
                after
                    .find(|it: char| it.is_ascii_alphabetic() || it == '%')
                    .map_or(after.len(), |it| it + 1),
            );
            let mut value = || values.next().map_or("", |it| &it.text);
            match conversion {
                "%" => text.push('%'),
                "s" | "d" => text.push_str(value()),
                "b" => text.push_str(&unescape(value(), Escapes::Echo)),
                _ => {
                    value();
                    text.push(UNKNOWN);
                }
            }
            rest = beyond;
        }
        text.push_str(&unescape(rest, Escapes::Printf));
        // The format is used again for as long as values are left.
        if values.len() == 0 || values.len() == left {
            break;
        }
    }
    let all = Word::join(arguments, "", budget)?;
    let printed = all.with_text(text);
    Ok(if all.is_pattern || all.text.contains("\\c") { printed.uncertain() } else { printed })
}

/// The names in a folder, as a pattern. `None` if a flag leaves some out, or prints more than names.
pub fn listing(arguments: &[Word], budget: &mut Budget) -> Result<Option<Word>> {
    const PLAIN: [&str; 6] = ["-1", "-a", "-force", "-recurse", "-path", "-literalpath"];
    let is_plain = |word: &&Word| PLAIN.iter().any(|it| word.text.eq_ignore_ascii_case(it));
    let names = match *arguments.iter().filter(|it| !is_plain(it)).collect::<Vec<_>>() {
        [] => Word::new("*"),
        [flag] if flag.text.starts_with('-') => return Ok(None),
        [pattern] if pattern.is_pattern || pattern.text.contains('*') => pattern.clone(),
        [folder] => Word::join(&[folder.clone(), Word::new("*")], "/", budget)?,
        _ => return Ok(None),
    };
    Ok(Some(Word { is_pattern: true, ..names }))
}

/// What `mktemp` prints when it is given no folder or template. The X's stand for its random letters.
pub fn temporary_path(arguments: &[Word]) -> Option<Word> {
    let is_plain = arguments.iter().all(|it| matches!(&*it.text, "-d" | "--directory"));
    is_plain.then(|| Word::new("/tmp/tmp.XXXXXXXXXX\n"))
}
