//! What an action does, in words that hold nothing of the caller's.

use std::borrow::Cow;

use crate::kubernetes::known_plural;
use crate::lists::{Command, Lists};
use crate::programs;

const MAX_OPERATIONS: usize = 12;
/// They would crowd out the commands that matter.
const TRIVIAL_PROGRAMS: &[&str] =
    &["cd", "echo", "printf", "true", ":", "export", "set", "test", "[", "[[", "sleep", "exit"];
/// Common programs that need no row in `programs.yaml`.
const PLAIN_PROGRAMS: &[&str] = &[
    "ls", "pwd", "which", "stat", "du", "df", "ps", "kill", "pkill", "tr", "tree", "pytest",
    "ruff", "mypy", "tsc", "eslint", "rustc", "cmake", "mvn", "gradle", "apt", "apt-get", "brew",
];
/// Common subcommands that need no row either.
const PLAIN_SUBCOMMANDS: &[&str] = &[
    "status",
    "log",
    "diff",
    "show",
    "branch",
    "commit",
    "get",
    "list",
    "describe",
    "logs",
    "build",
    "test",
    "check",
    "run",
    "install",
    "uninstall",
    "publish",
    "plan",
    "apply",
    "create",
    "delete",
    "destroy",
    "scale",
    "start",
    "stop",
    "restart",
];

/// Such as `git push`. Its words are static, so none can have come from an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation(&'static str, Option<&'static str>);

impl Operation {
    pub fn text(self) -> Cow<'static, str> {
        self.1.map_or(self.0.into(), |second| [self.0, " ", second].concat().into())
    }
}

/// Each once: what it does to Kubernetes and to databases, then its commands or else its files.
pub fn summarise(lists: &Lists) -> Vec<Operation> {
    let resources = lists.resources.iter().map(|it| {
        Operation(it.verb.into(), Some(known_plural(&it.resource).unwrap_or("resources")))
    });
    let statements = lists.statements.iter().map(|it| Operation(it.verb, it.object));
    let commands = lists.commands.iter().filter_map(of_command);
    let files = lists.files.iter().filter(|it| it.program.is_none());
    let files = files.map(|it| Operation(it.access.into(), Some("file")));
    let mut summary = Vec::new();
    for operation in resources.chain(statements).chain(commands).chain(files) {
        if summary.contains(&operation) {
            continue;
        }
        if summary.len() == MAX_OPERATIONS {
            summary.push(Operation("and more", None));
            break;
        }
        summary.push(operation);
    }
    summary
}

fn of_command(command: &Command) -> Option<Operation> {
    let among = |words: &[&'static str], word: &str| words.iter().copied().find(|it| *it == word);
    if among(TRIVIAL_PROGRAMS, &command.program).is_some() {
        return None;
    }
    let Some((program, row)) = programs::named(&command.program) else {
        let program = among(PLAIN_PROGRAMS, &command.program);
        return Some(Operation(program.unwrap_or("other program"), None));
    };
    let subcommand =
        command.subcommand.as_deref().filter(|_| row.has_subcommands()).and_then(|word| {
            row.subcommands
                .named(word)
                .map(|(name, _)| name)
                .or_else(|| among(PLAIN_SUBCOMMANDS, word))
        });
    Some(Operation(program, subcommand))
}
