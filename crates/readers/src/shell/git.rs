//! What `git` does beyond its row in the table: settings that hold commands, and files named by revision.

use super::builtins::split_assignment;
use super::state::Shell;
use crate::collector::FileUse;
use crate::limits::Result;
use crate::lists::Access;
use crate::programs::{Arguments, Role};
use crate::word::Word;

/// The last part of a setting whose value git runs.
const COMMAND_SETTINGS: [&str; 13] = [
    "pager",
    "editor",
    "sshcommand",
    "fsmonitor",
    "askpass",
    "external",
    "command",
    "cmd",
    "textconv",
    "clean",
    "smudge",
    "process",
    "gitproxy",
];

impl Shell<'_> {
    pub(super) fn git(&mut self, arguments: &Arguments<'_>, words: &[Word]) -> Result {
        let subcommand = arguments.operands.first().map_or("", |it| &it.text);
        let own = words
            .iter()
            .take_while(|it| {
                arguments.operands.first().is_none_or(|first| !std::ptr::eq(*it, *first))
            })
            .count();
        let (global, after) = words.split_at(own);
        for (key, value) in global.iter().filter_map(split_assignment) {
            let key = key.to_ascii_lowercase();
            if key.strip_prefix("alias.").is_some_and(|it| it.eq_ignore_ascii_case(subcommand)) {
                let code = value
                    .text
                    .strip_prefix('!')
                    .map_or_else(|| format!("git {}", value.text), str::to_owned);
                let code = [value.with_text(code)].into_iter().chain(after.iter().skip(1).cloned());
                let code = Word::join(&code.collect::<Vec<_>>(), " ", &mut self.found.budget)?;
                self.run_later(&code)?;
            } else {
                self.git_setting(&key, &value)?;
            }
        }
        if !arguments.select(Role::Writes).is_empty() {
            self.write_other_repository(arguments)?;
        }
        match (subcommand, arguments.own_operands()) {
            ("config", [.., key, value]) => self.git_setting(&key.text.to_ascii_lowercase(), value),
            ("show" | "cat-file", operands) => {
                let mut files = operands
                    .iter()
                    .filter_map(|it| Some(it.with_text(it.text.rsplit_once(':')?.1)));
                files.try_for_each(|it| {
                    self.touch(&it, FileUse { access: Access::Read, recursive: false })
                })
            }
            _ => Ok(()),
        }
    }

    /// Flags and variables can point git away from the folder that it runs in.
    fn write_other_repository(&mut self, arguments: &Arguments<'_>) -> Result {
        let variables =
            ["GIT_DIR", "GIT_WORK_TREE"].into_iter().filter(|it| self.variables.is_set(it));
        let mut folders: Vec<_> =
            variables.filter_map(|it| self.variables.words(it)).flatten().collect();
        folders.extend(arguments.values_of(&["--git-dir", "--work-tree"]).cloned());
        folders
            .iter()
            .try_for_each(|it| self.touch(it, FileUse { access: Access::Write, recursive: false }))
    }

    fn git_setting(&mut self, key: &str, value: &Word) -> Result {
        let holds_a_command = key.starts_with("pager.")
            || key.rsplit_once('.').is_some_and(|(_, last)| COMMAND_SETTINGS.contains(&last));
        match value.text.strip_prefix('!') {
            Some(code) => self.run_later(&value.with_text(code)),
            None if holds_a_command && !matches!(&*value.text, "true" | "false") => {
                self.run_later(value)
            }
            None => Ok(()),
        }
    }
}
