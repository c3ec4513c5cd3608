//! Globs that are well formed, but do not match what they appear to.

use super::invisible::check_pattern;
use super::reader::Lint;
use crate::finding::Code;
use crate::pattern::Glob;
use crate::place::Place;
use crate::text::quoted;

/// What a glob is matched against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matched {
    /// An action's or an adapter's name, which has no commas.
    Name,
    Text,
}

/// Checks a glob in a rule's `applies_to`. A typo is an error there, because it would switch the
/// rule off.
pub fn check_in_rule(glob: &Glob, matched: Matched, place: &Place, lint: &mut Lint) {
    match typo(glob, matched) {
        Some((message, fix)) => lint.report_on_admit(Code::InvalidRule, place, message, fix),
        None => check_syntax(glob, place, lint),
    }
}

/// Checks a glob in `when` or a Mandate. A typo is only a warning: odd text may be meant in `when`,
/// and only grants less in a Mandate.
pub fn check(glob: &Glob, matched: Matched, place: &Place, lint: &mut Lint) {
    // A final newline has a warning of its own.
    if let Some((message, fix)) = typo(glob, matched).filter(|_| !glob.as_str().ends_with('\n')) {
        lint.report(Code::SuspiciousOperand, place, message, fix);
    }
    check_syntax(glob, place, lint);
}

/// The message and the fix for a glob that looks mistyped.
fn typo(glob: &Glob, matched: Matched) -> Option<(String, &'static str)> {
    let text = glob.as_str();
    let (problem, fix) = if text.is_empty() {
        ("is empty, so it matches only empty text", "write `*` to match anything")
    } else if text.trim_ascii() != text {
        (
            "starts or ends with white space, and matches only text that does too",
            "remove the white space, or write `?` in its place",
        )
    } else if is_joined_list(text, matched) {
        (
            "is one glob, whose comma is plain text",
            "make each its own list item, as in `[\"pg.*\", \"mysql.*\"]`, or write `?` for a real comma",
        )
    } else {
        return None;
    };
    Some((format!("the glob {} {problem}", quoted(text)), fix))
}

fn is_joined_list(text: &str, matched: Matched) -> bool {
    let scheme = text.split_inclusive(':').next().filter(|scheme| scheme.ends_with(':'));
    // A target can have a real comma, as in `Smith, John`.
    let starts_an_item = |before: &str, rest: &str| {
        matched == Matched::Name
            || before.ends_with("*,") && rest.starts_with(' ')
            || scheme.is_some_and(|scheme| rest.trim_start().starts_with(scheme))
    };
    text.match_indices(',').filter_map(|(at, _)| text.split_at_checked(at + 1)).any(
        |(before, rest)| {
            let is_bracketed = before.rfind(['[', '{']) > before.rfind([']', '}']);
            !is_bracketed && starts_an_item(before, rest)
        },
    )
}

fn check_syntax(glob: &Glob, place: &Place, lint: &mut Lint) {
    if glob.has_unescaped_bracket() {
        let message = format!(
            "in {}, `[...]` matches one character out of a set, not the brackets",
            quoted(glob.as_str())
        );
        lint.report(Code::GlobCharacterClass, place, message, "write `[[]` for a literal `[`");
    }
    if glob
        .as_str()
        .split_once('{')
        .and_then(|(_, rest)| rest.split_once('}'))
        .is_some_and(|(inside, _)| inside.contains(','))
    {
        lint.report(
            Code::SuspiciousOperand,
            place,
            "braces are plain text in a glob",
            "list one glob for each choice",
        );
    }
    check_pattern(glob.as_str(), place, lint);
}
