//! Variables and functions, as far as a text's own assignments tell.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::syntax::Stage;
use crate::lists::Text;
use crate::word::Word;

#[derive(Clone)]
pub enum Value {
    /// One word, or an array's.
    Words(Rc<[Word]>),
    Function(Rc<Stage>),
}

#[derive(Clone)]
struct Binding {
    value: Value,
    is_certain: bool,
    /// The process that set it. Another may or may not have inherited it.
    process: usize,
}

/// Functions have names of their own, so `true` marks those.
type Key = (Text, bool);

#[derive(Default)]
pub struct Variables {
    bindings: HashMap<Key, Binding>,
    /// What each change replaced, so that a subshell's can be undone.
    changes: Vec<(Key, Option<Binding>)>,
    /// An assignment to one of these may fail.
    read_only: HashSet<Text>,
    pub process: usize,
    /// Something, such as `declare -n`, has made assignments mean more than they say.
    pub is_in_doubt: bool,
}

/// A point in the list of changes.
#[derive(Clone, Copy)]
pub struct Checkpoint(usize);

impl Variables {
    /// With whether it is certain.
    fn get(&self, key: &Key) -> Option<(&Value, bool)> {
        let binding = self.bindings.get(key)?;
        Some((
            &binding.value,
            binding.is_certain && binding.process == self.process && !self.is_in_doubt,
        ))
    }

    /// No more than the first `most` of an array's.
    pub fn first_words(&self, name: &str, most: usize) -> Option<Vec<Word>> {
        let (Value::Words(words), is_certain) = self.get(&(name.into(), false))? else {
            return None;
        };
        Some(
            words
                .iter()
                .take(most)
                .cloned()
                .map(|it| if is_certain { it } else { it.uncertain() })
                .collect(),
        )
    }

    pub fn words(&self, name: &str) -> Option<Vec<Word>> {
        self.first_words(name, usize::MAX)
    }

    pub fn is_set(&self, name: &str) -> bool {
        !self.bindings.is_empty() && self.first_words(name, 0).is_some()
    }

    pub fn function(&self, name: &Text) -> Option<(Rc<Stage>, bool)> {
        let (Value::Function(body), is_certain) = self.get(&(name.clone(), true))? else {
            return None;
        };
        Some((Rc::clone(body), is_certain))
    }

    pub fn set(&mut self, name: Text, value: Value) {
        let is_certain = !self.read_only.contains(&name) && !is_set_by_bash(&name);
        let key = (name, matches!(value, Value::Function(_)));
        let old =
            self.bindings.insert(key.clone(), Binding { value, is_certain, process: self.process });
        self.changes.push((key, old));
    }

    pub fn make_read_only(&mut self, name: Text) {
        self.read_only.insert(name);
    }

    pub fn set_word(&mut self, name: Text, word: Word) {
        self.set(name, Value::Words([word].into()));
    }

    /// Of both the variable and the function of this name.
    pub fn doubt(&mut self, name: &Text) {
        for key in [false, true].map(|is_function| (name.clone(), is_function)) {
            if let Some(binding) = self.bindings.get_mut(&key) {
                self.changes.push((key, Some(binding.clone())));
                binding.is_certain = false;
            }
        }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.changes.len())
    }

    pub fn undo_since(&mut self, Checkpoint(start): Checkpoint) {
        for (key, old) in self.changes.drain(start.min(self.changes.len())..).rev() {
            match old {
                Some(old) => self.bindings.insert(key, old),
                None => self.bindings.remove(&key),
            };
        }
    }

    /// For changes that may not have happened. Returns whether one replaced a certain value.
    pub fn doubt_since(&mut self, Checkpoint(start): Checkpoint) -> bool {
        if start >= self.changes.len() {
            return false;
        }
        let mut has_replaced = false;
        let mut seen = HashSet::default();
        for (key, old) in self.changes.iter().skip(start) {
            let is_first = seen.insert(key);
            let is_known = |it: &Binding| {
                it.is_certain
                    && !matches!(&it.value, Value::Words(words) if words.iter().any(|it| !it.is_certain))
            };
            has_replaced |= is_first && old.as_ref().is_some_and(is_known);
            if let Some(binding) = self.bindings.get_mut(key) {
                binding.is_certain = false;
            }
        }
        has_replaced
    }
}

/// Bash may change these at any time, whatever was assigned to them.
fn is_set_by_bash(name: &str) -> bool {
    const NAMES: [&str; 22] = [
        "_",
        "COPROC",
        "DIRSTACK",
        "EPOCHREALTIME",
        "EPOCHSECONDS",
        "EUID",
        "FUNCNAME",
        "GROUPS",
        "HISTCMD",
        "LINENO",
        "MAPFILE",
        "OLDPWD",
        "OPTARG",
        "OPTIND",
        "PIPESTATUS",
        "PPID",
        "RANDOM",
        "REPLY",
        "SECONDS",
        "SHELLOPTS",
        "SRANDOM",
        "UID",
    ];
    name.starts_with("BASH") || NAMES.contains(&name)
}
