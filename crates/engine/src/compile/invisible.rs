//! Warnings about characters that a policy's author can't see in an operand or a pattern.

use super::reader::Lint;
use crate::finding::Code;
use crate::place::Place;
use crate::text::is_unprintable;

/// Text pasted from a web page or a chat can differ from what it looks like.
pub fn check_visible(text: &str, place: &Place, lint: &mut Lint) {
    if let Some(hidden) =
        text.chars().find(|c| !c.is_ascii() && (c.is_whitespace() || is_unprintable(*c)))
    {
        let message = format!(
            "this holds the invisible character U+{:04X}, and matches only text that has it too",
            u32::from(hidden)
        );
        lint.report(Code::InvisibleCharacter, place, message, "retype it");
    }
}

pub fn check_pattern(pattern: &str, place: &Place, lint: &mut Lint) {
    check_visible(pattern, place, lint);
    if pattern.ends_with('\n') && !pattern.starts_with("(?x") {
        let message = "this pattern ends in a newline, and matches only text that has one there";
        lint.report(
            Code::TrailingNewline,
            place,
            message,
            "open a YAML block with `|-` or `>-`, not `|` or `>`",
        );
    }
}
