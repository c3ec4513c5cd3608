//! Commands among an action's arguments: as text, or as a list of words.

use serde_json::{Map, Value};

use super::{ActionKind, ActionReader, items};
use crate::collector::Location;
use crate::kubernetes::has_changed_part;
use crate::limits::Result;
use crate::lists::Text;
use crate::shell::{Language, Shell, SyntaxError};
use crate::tool::snake_case;
use crate::word::{SHOWN_UNKNOWN, Word};

const KEYS: [&str; 11] = [
    "command",
    "commands",
    "cmd",
    "script",
    "argv",
    "cli_command",
    "shell_command",
    "bash_command",
    "command_line",
    "cmdline",
    "exec_command",
];
const FOLDER_KEYS: [&str; 5] = ["cwd", "workdir", "working_dir", "working_directory", "dir_path"];

pub fn is_source(key: &str) -> bool {
    KEYS.contains(&key)
}

/// For a tool that runs `code` in one of several languages.
pub fn is_shell_code(arguments: &Map<String, Value>) -> bool {
    let language = ["language", "lang"].iter().find_map(|it| arguments.get(*it)?.as_str());
    ["bash", "sh", "shell", "zsh"]
        .iter()
        .any(|it| language.is_some_and(|said| said.eq_ignore_ascii_case(it)))
}

impl ActionReader<'_> {
    pub(super) fn shell_action(&mut self) -> Result {
        let (params, target) = (self.action.params, self.action.target);
        self.arguments(params, None)?;
        if !self.found.lists.commands.is_empty()
            || params.as_object().is_some_and(|it| it.keys().any(|key| is_source(&snake_case(key))))
        {
            return Ok(());
        }
        // With no such argument, the target is the command unless it names a place, as `cwd:/work` does.
        let names_a_place = target
            .split_once(':')
            .is_some_and(|(scheme, _)| scheme.bytes().all(|it| it.is_ascii_lowercase()));
        "action.target".clone_into(&mut self.place);
        if names_a_place || target.is_empty() {
            Shell::new(&mut self.found, self.location.clone()).read_words(&[Word::unknown()])
        } else {
            self.commands(&target.into(), None, false)
        }
    }

    /// Returns where the action was before.
    pub(super) fn move_to_working_folder(&mut self, arguments: &Map<String, Value>) -> Location {
        let mut location = self.location.clone();
        let has_command =
            || is_shell_code(arguments) || arguments.keys().any(|key| is_source(&snake_case(key)));
        let is_folder = |key: &str| FOLDER_KEYS.contains(&&*snake_case(key));
        let named = arguments.iter().filter_map(|(key, it)| it.as_str().filter(|_| is_folder(key)));
        let named: Vec<_> = named.collect();
        // Which of several keys the tool reads can't be told.
        if !named.is_empty() && has_command() {
            let mut folders: Vec<_> =
                named.iter().take(FOLDER_KEYS.len()).map(|it| self.input(it)).collect();
            folders.extend((named.len() > folders.len()).then(Word::unknown));
            location.folders =
                folders.iter().filter_map(|it| location.resolve(it).into_iter().next()).collect();
        }
        std::mem::replace(&mut self.location, location)
    }

    pub(super) fn command_argument(
        &mut self,
        key: &str,
        value: &Value,
        beside: &Map<String, Value>,
    ) -> Result {
        // Admission gives an exec's words again as one line, for rules that match text.
        if key == "cmd"
            && self.action.name.starts_with("k8s.connect.")
            && beside.contains_key("command")
        {
            return Ok(());
        }
        let args = ["args", "arguments", "Args"]
            .iter()
            .find_map(|key| beside.get(*key))
            .filter(|it| it.is_array() || it.is_string());
        let is_certain = self.action.kind == ActionKind::Shell;
        match value {
            Value::Array(lines) if key == "commands" => {
                lines.iter().try_for_each(|it| self.commands(it, None, is_certain))
            }
            _ => self.commands(value, args, is_certain),
        }
    }

    /// Unless it `is_certain` to be a command, a syntax error only ends what can be read of it.
    pub(super) fn commands(
        &mut self,
        value: &Value,
        args: Option<&Value>,
        is_certain: bool,
    ) -> Result {
        let mut words = self.words(value);
        let more = args.map(|it| self.words(it)).unwrap_or_default();
        let is_a_line =
            |word: &Word| word.text.contains([' ', '\t', '\n', ';', '|', '&', '$', '`', '<', '>']);
        match (value, words.first()) {
            (_, None) => Ok(()),
            (Value::String(_), Some(first)) if more.is_empty() => {
                self.code(&first.clone(), is_certain)
            }
            // A list of whole commands. No program's name has these in it, but a path may have a space.
            (Value::Array(_), Some(first)) if is_a_line(first) => {
                words.iter().try_for_each(|it| self.code(it, false))?;
                self.argument_list(&[words, more].concat(), false)
            }
            (_, Some(first)) => {
                // Some tools join the two and give that to a shell.
                let is_joined =
                    value.is_string() && is_a_line(first) || args.is_some_and(Value::is_string);
                let has_operator =
                    first.text.contains([';', '|', '\n']) || first.text.contains("&&");
                if is_joined && !has_operator && args.is_some_and(Value::is_array) {
                    // Others split the first, and keep the rest as they are.
                    let split = first.text.split_whitespace().map(|it| first.with_text(it));
                    self.argument_list(&split.chain(more.clone()).collect::<Vec<_>>(), false)?;
                }
                words.extend(more);
                self.argument_list(&words, is_joined)
            }
        }
    }

    pub(super) fn argument_list(&mut self, words: &[Word], is_joined: bool) -> Result {
        if is_joined {
            let line = Word::join(words, " ", &mut self.found.budget)?;
            return self.code(&line, false);
        }
        let is_a_program = words.first().is_some_and(|it| {
            !it.text.contains(' ') || it.text.starts_with('/') || crate::path::is_windows(&it.text)
        });
        if is_a_program {
            Shell::new(&mut self.found, self.location.clone()).read_words(words)
        } else {
            Ok(())
        }
    }

    pub(super) fn words(&mut self, value: &Value) -> Vec<Word> {
        let word = |item: &Value| match item {
            Value::String(text) => Some(self.input(text)),
            Value::Number(_) | Value::Bool(_) => Some(self.input(&item.to_string())),
            _ => None,
        };
        items(value).iter().filter_map(word).collect()
    }

    fn code(&mut self, text: &Word, is_certain: bool) -> Result {
        let name = self.action.name;
        let is_powershell = name.split(['.', '_', '-', '/']).any(|word| {
            let is = |shell| word.eq_ignore_ascii_case(shell);
            is("powershell") || is("pwsh") || self.action.kind == ActionKind::Shell && is("cmd")
        });
        let language = if is_powershell { Language::PowerShell } else { Language::Bash };
        let text = &text
            .text
            .strip_prefix('\u{feff}')
            .map_or_else(|| text.clone(), |it| text.with_text(it));
        let error = Shell::new(&mut self.found, self.location.clone()).read_text(text, language)?;
        if let Some(SyntaxError { problem, at }) = error.filter(|_| is_certain && !is_powershell) {
            self.fail(None, &text.text, at, &problem);
        }
        // A tool that does not name its shell may well be running Windows'.
        let has_windows_path = || text.text.contains(":\\") || text.text.contains("$env:");
        if !is_powershell && self.action.kind != ActionKind::Shell && has_windows_path() {
            Shell::new(&mut self.found, self.location.clone())
                .read_text(text, Language::PowerShell)?;
        }
        Ok(())
    }
}

/// Whether an update that changes these paths could change what the object runs.
pub(super) fn are_changed_by(changed: &[Text], object: &Value) -> bool {
    let names_one = |path: &Text| {
        let last = path.rsplit('.').next().unwrap_or_default();
        last == SHOWN_UNKNOWN || last == "args" || is_source(&snake_case(last))
    };
    // A path such as `spec.template` stands for all that is in it.
    changed.iter().any(names_one) || has_changed_part(object, changed, has_command)
}

fn has_command(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_command),
        Value::Object(map) => {
            map.iter().any(|(key, it)| is_source(&snake_case(key)) || has_command(it))
        }
        _ => false,
    }
}

/// An item of a list is a whole word, whatever it holds.
pub(super) fn quoted(item: &Value) -> Value {
    item.as_str()
        .map_or_else(|| item.clone(), |it| format!("'{}'", it.replace('\'', r"'\''")).into())
}
