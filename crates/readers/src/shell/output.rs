//! What `echo` and `printf` print.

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
