//! Carries a Python regular expression over to Rust's syntax, or says why that can't be done.

use crate::finding::Rejected;
use std::iter::Peekable;
use std::str::Chars;

use regex_syntax::ast::{self, Ast, ErrorKind, Flag, FlagsItemKind};
use regex_syntax::hir::Hir;
use regex_syntax::hir::translate::Translator;

/// Stands for `\Z` until `dollar::resolve`, because the parser gives `$` and `\z` the same form.
const VERY_END: &str = "(?mR:$)";
/// Python counts four separator controls as white space too.
const SPACE: &str = r"[\s\x1c-\x1f]";
const NOT_SPACE: &str = r"[^\s\x1c-\x1f]";

pub fn parse(pattern: &str) -> Result<Hir, Rejected> {
    if pattern.contains('\u{8}') {
        return Err(Rejected::new(
            "it holds a backspace character, which is what `\\b` means inside double quotes",
            r"put the pattern in single quotes, or write `\\b`",
        ));
    }
    let text = respell(pattern)?;
    let tree =
        ast::parse::ParserBuilder::new().nest_limit(60).empty_min_range(true).build().parse(&text);
    let tree = tree.map_err(|error| syntax_error(error.kind()))?;
    ast::visit(&tree, Divergences(&text))?;
    let hir = Translator::new().translate(&text, &tree);
    hir.map_err(|error| Rejected::new(error.kind().to_string(), "correct the pattern"))
}

/// One pass over escapes and classes, seeing them as Python does.
fn respell(pattern: &str) -> Result<String, Rejected> {
    let flags = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let verbose = flags
        .is_some_and(|(flags, _)| flags.contains('x') && flags.chars().all(char::is_alphabetic));
    let mut out = String::with_capacity(pattern.len());
    let mut chars = pattern.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => escape(&mut chars, &mut out)?,
            '[' => class(&mut chars, &mut out, verbose)?,
            c if verbose && c.is_whitespace() && !c.is_ascii() => {
                out.push_str(&format!(r"\x{{{:x}}}", u32::from(c)))
            }
            '#' if verbose => while chars.next_if(|c| *c != '\n').is_some() {},
            other => out.push(other),
        }
    }
    Ok(out)
}

fn escape(chars: &mut Peekable<Chars<'_>>, out: &mut String) -> Result<(), Rejected> {
    match chars.next() {
        Some('Z' | 'z') => out.push_str(VERY_END),
        Some('s') => out.push_str(SPACE),
        Some('S') => out.push_str(NOT_SPACE),
        Some(c @ ('<' | '>')) => {
            return Err(Rejected::new(
                format!(r"`\{c}` is a plain `{c}` in Python and a word boundary elsewhere"),
                format!(r"write `{c}` for the character, or `\b` for a boundary"),
            ));
        }
        Some('b') if chars.peek() == Some(&'{') => {
            return Err(Rejected::new(
                r"`\b{` is a boundary and a brace in Python, and a special boundary elsewhere",
                r"write `\b\{` for the brace, or `\b` alone",
            ));
        }
        other => out.extend(['\\'].into_iter().chain(other)),
    }
    Ok(())
}

fn class(chars: &mut Peekable<Chars<'_>>, out: &mut String, verbose: bool) -> Result<(), Rejected> {
    out.push('[');
    out.extend(chars.next_if_eq(&'^'));
    if chars.next_if_eq(&']').is_some() {
        out.push_str(r"\]");
    }
    while let Some(c) = chars.next() {
        match c {
            ']' => {
                out.push(c);
                break;
            }
            '\\' if chars.peek().is_some_and(|c| matches!(c, 'Z' | 'z')) => {
                return Err(Rejected::new(
                    "an anchor can't stand inside a class",
                    r"write `(?:[...]|\Z)`",
                ));
            }
            '\\' => escape(chars, out)?,
            '[' => {
                return Err(Rejected::new(
                    "`[` inside a class is a plain character in Python and opens another class elsewhere",
                    r"write `\[`, and spell a POSIX class out: `[a-zA-Z]` for `[[:alpha:]]`",
                ));
            }
            '&' | '-' | '~' if chars.peek() == Some(&c) => {
                return Err(Rejected::new(
                    format!(
                        "`{c}{c}` inside a class is plain text in Python and a set operation elsewhere"
                    ),
                    format!(r"write `\{c}`"),
                ));
            }
            // In verbose mode Python keeps these inside a class, and Rust would drop them.
            c if verbose && (c == '#' || c.is_whitespace()) => {
                out.push_str(&format!(r"\x{{{:x}}}", u32::from(c)))
            }
            other => out.push(other),
        }
    }
    Ok(())
}

fn syntax_error(kind: &ErrorKind) -> Rejected {
    match kind {
        ErrorKind::UnsupportedLookAround => Rejected::new(
            "look-around can't be matched in linear time",
            "split it in two: `all: [{field: F, regex: A}, {not: {field: F, regex: B}}]`",
        ),
        ErrorKind::UnsupportedBackreference => Rejected::new(
            "back-references can't be matched in linear time",
            r"spell out the alternatives, as in `aa|bb`; write an octal escape as `\x00`",
        ),
        ErrorKind::FlagUnrecognized => Rejected::new(
            "only `(?:`, `(?P<name>` and the flags i, m, s, u and x can follow `(?`",
            "use a plain group `(?:...)`, and spell out what a back-reference or condition stood for",
        ),
        ErrorKind::RepetitionCountDecimalEmpty
        | ErrorKind::RepetitionCountUnclosed
        | ErrorKind::RepetitionMissing => Rejected::new(
            kind.to_string(),
            r"escape a literal `{`, `*`, `+` or `?` with `\`; for wildcards use `glob`",
        ),
        other => Rejected::new(
            other.to_string(),
            r"correct the pattern; escape a literal `(`, `)` or `[` with `\`",
        ),
    }
}

/// Finds what parses in both languages with different meanings.
struct Divergences<'a>(&'a str);

impl Divergences<'_> {
    fn text(&self, span: &ast::Span) -> &str {
        self.0.get(span.start.offset..span.end.offset).unwrap_or_default()
    }
}

impl ast::Visitor for Divergences<'_> {
    type Output = ();
    type Err = Rejected;

    fn finish(self) -> Result<(), Rejected> {
        Ok(())
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Rejected> {
        match node {
            Ast::Repetition(outer) if matches!(*outer.ast, Ast::Repetition(_)) => {
                Err(Rejected::new(
                    "a repetition straight after another, as in `a++`, is possessive or an error in Python",
                    "drop the second one, or group the first: `(?:a+)+`",
                ))
            }
            Ast::Repetition(repetition)
                if self.text(&repetition.op.span).trim_end().contains(char::is_whitespace) =>
            {
                Err(Rejected::new(
                    "a count with a space in it is plain text in Python",
                    r"remove the space, as in `{1,3}`, or write `\{`",
                ))
            }
            Ast::Flags(set) if !self.0.get(..set.span.start.offset).is_some_and(only_flags) => {
                Err(Rejected::new(
                    "flags in the middle of a pattern cover all of it, or are an error, in Python",
                    "move them to the start, or scope them: `(?i:...)`",
                ))
            }
            Ast::Flags(set) => check_flags(&set.flags, set.span.start.offset == 0),
            Ast::Group(group) if self.text(&group.span) != VERY_END => {
                group.flags().map_or(Ok(()), |flags| check_flags(flags, false))
            }
            _ => Ok(()),
        }
    }
}

fn only_flags(text: &str) -> bool {
    let is_flags = |group: &str| {
        group.trim().strip_prefix("(?").is_some_and(|f| f.chars().all(char::is_alphabetic))
    };
    text.trim_end().split_terminator(')').all(is_flags)
        && (text.trim_end().ends_with(')') || text.is_empty())
}

fn check_flags(flags: &ast::Flags, first: bool) -> Result<(), Rejected> {
    let has = |flag| flags.items.iter().any(|item| item.kind == FlagsItemKind::Flag(flag));
    if has(Flag::SwapGreed) || has(Flag::CRLF) || flags.flag_state(Flag::Unicode) == Some(false) {
        return Err(Rejected::new(
            "the flags `U`, `R` and `-u` are not Python's",
            "remove the flag",
        ));
    }
    if has(Flag::IgnoreWhitespace) && !first {
        return Err(Rejected::new(
            "the flag `x` must open the pattern",
            "start the pattern with `(?x)`",
        ));
    }
    Ok(())
}
