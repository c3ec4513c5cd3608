//! Values that no command's `line` or `bare_line` can have, such as `rm -rf*` for a `bare_line`.

use kuberein_readers::{Action, ActionKind, Command, List, read_from};
use serde_json::Value;

use crate::pattern::Glob;
use crate::text::quoted;

/// Reads the value as a command, and sees whether the field comes out so. Returns why not, and what to do.
pub fn mistake(field: &str, text: &str, is_glob: bool) -> Option<(&'static str, String)> {
    // Bash would read these in its own way, so the test would prove nothing.
    if text.contains(['[', '\\']) {
        return None;
    }
    let example = if is_glob { text.replace(['*', '?'], "x") } else { text.to_owned() };
    let action = Action {
        kind: ActionKind::Shell,
        name: "bash",
        target: "",
        method: None,
        params: &Value::Null,
        tags: &[],
        workspace: None,
    };
    let lists = read_from(action, List::Commands, "", &[&example.as_str().into()]);
    let first = lists.commands.first().filter(|_| lists.is_whole())?;
    let glob = is_glob.then(|| Glob::try_from(text.to_owned())).transpose().ok()?;
    let matches = |line: &str| glob.as_ref().map_or(line == text, |it| it.matches(line));
    let is_named = |it: &Command| matches(if field == "line" { &it.line } else { &it.bare_line });
    if lists.commands.iter().any(is_named) {
        return None;
    }
    Some(if matches(&first.line) {
        ("it has no flags", "use `line`, or test `program` and `flags` in one `some`".into())
    } else if first.folder.is_some() {
        (
            "the program has no folder",
            format!(
                "begin with {}, and test `folder`",
                quoted(text.split(' ').next()?.rsplit('/').next()?)
            ),
        )
    } else {
        (
            "it is one command's words, with no quotes, variables, pipes or redirections",
            "see `kuberein explain` for how a command is read; for a pipe, test `piped_from`"
                .into(),
        )
    })
}
