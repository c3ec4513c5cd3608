//! Values that no command's `line` or `bare_line` can have, such as `rm -rf*` for a `bare_line`.

use kuberein_readers::path::has_wildcard;
use kuberein_readers::{Action, ActionKind, List, WINDOWS_SUFFIXES, read_from};
use serde_json::Value;

use crate::pattern::Glob;
use crate::text::quoted;

/// A longer value is not read as a command, which bounds the work of linting it.
const MAX_EXAMPLE_BYTES: usize = 200;

/// Why it can't match, and what to do.
pub fn mistake(field: &str, text: &str, is_glob: bool) -> Option<(&'static str, String)> {
    let is_literal = |part: &str| !is_glob || !has_wildcard(part);
    let program = text.split(' ').next()?;
    if let Some((_, name)) = program.rsplit_once('/').filter(|(folder, _)| is_literal(folder)) {
        return Some((
            "the program has no folder",
            format!("begin with {}, and test `folder`", quoted(name)),
        ));
    }
    if is_literal(program.trim_end_matches('*'))
        && let Some(mistake) = suffix_mistake(program)
    {
        return Some(mistake);
    }
    let has_flag = text.split(' ').skip(1).any(|it| it.starts_with('-') && it.len() > 1);
    (field == "bare_line" && is_literal(program) && has_flag && drops_a_flag(text, is_glob)?).then(
        || ("it has no flags", "use `line`, or test `program` and `flags` in one `some`".into()),
    )
}

/// For a program's name, or a glob of that.
pub fn suffix_mistake(program: &str) -> Option<(&'static str, String)> {
    let has_suffix = WINDOWS_SUFFIXES.iter().any(|it| program.trim_end_matches('*').ends_with(it));
    has_suffix.then(|| ("the program has no `.exe` or `.cmd`", "leave that out".into()))
}

/// A wrapper such as `sudo` keeps its command's flags, so this reads the value as a command to see.
fn drops_a_flag(text: &str, is_glob: bool) -> Option<bool> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " -_./:=*?".contains(it);
    if text.len() > MAX_EXAMPLE_BYTES || !text.chars().all(is_plain) {
        return None;
    }
    let action = Action {
        kind: ActionKind::Shell,
        name: "bash",
        target: "",
        method: None,
        params: &Value::Null,
        tags: &[],
        workspace: None,
    };
    let example = if is_glob { text.replace(['*', '?'], "a") } else { text.to_owned() };
    let lists = read_from(action, List::Commands, "", &[&example.into()]);
    let command = lists.commands.first().filter(|it| !it.flags.is_empty())?;
    let glob = is_glob.then(|| Glob::try_from(text.to_owned())).transpose().ok()?;
    Some(!glob.map_or(command.bare_line == text, |it| it.matches(&command.bare_line)))
}
