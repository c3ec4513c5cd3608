//! The five lists and their elements, as rules see them. A value that can't be known is `?`.

use std::rc::Rc;

use serde::Serialize;

/// Shared, because one word is often in several fields and elements.
pub type Text = Rc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum List {
    Commands,
    Statements,
    Files,
    Urls,
    Resources,
}

#[derive(Debug, Default, Serialize)]
pub struct Lists {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Command>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<Statement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<Url>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Resource>,
    /// Why a source could not be read, with the one list that it feeds, if it feeds only one.
    #[serde(skip)]
    pub(crate) failures: Vec<(Option<List>, String)>,
    /// About how many bytes of text they hold.
    #[serde(skip)]
    pub size: usize,
}

/// One simple command that could run.
#[derive(Clone, Debug, Serialize)]
pub struct Command {
    /// Without its folder.
    pub program: Text,
    /// That folder as it was written. `None` if the program is left to the PATH.
    pub folder: Option<Text>,
    /// The first operand.
    pub subcommand: Option<Text>,
    /// The words that are neither flags nor the values of flags.
    pub operands: Vec<Text>,
    pub flags: Vec<Text>,
    /// Every word after the program.
    pub args: Vec<Text>,
    /// The program and `args`, joined by spaces.
    pub line: String,
    /// The program and `operands`, joined by spaces.
    pub bare_line: String,
    pub piped_from: Vec<Text>,
    /// The programs whose output it runs as code.
    pub code_from: Vec<Text>,
    pub dry_run: bool,
    /// It starts processes without end, as a fork bomb does.
    pub forks_endlessly: bool,
    /// How many of the last operands are the words of another command, which is listed too.
    #[serde(skip)]
    pub passed_on: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Statement {
    pub verb: &'static str,
    pub object: Option<&'static str>,
    pub tables: Vec<Text>,
    pub schemas: Vec<Text>,
    pub functions: Vec<Text>,
    pub writes: bool,
    /// It changes or removes every row.
    pub all_rows: bool,
    /// It acts only on temporary tables.
    pub temporary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Access {
    Read,
    Write,
    Delete,
}

#[derive(Clone, Debug, Serialize)]
pub struct File {
    pub access: Access,
    pub path: Text,
    pub recursive: bool,
    pub in_workspace: bool,
    /// It is the workspace, everything in that, or a folder above it.
    pub covers_workspace: bool,
    /// The one that touches it. `None` for a tool, and for a redirection of the outermost shell.
    pub program: Option<Text>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Url {
    pub url: String,
    pub host: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Verb {
    Get,
    Create,
    Update,
    Delete,
    Connect,
}

/// A Kubernetes object that is acted on.
#[derive(Clone, Debug, Serialize)]
pub struct Resource {
    pub verb: Verb,
    /// Empty for the core group.
    pub group: Text,
    /// In the plural.
    pub resource: Text,
    pub subresource: Option<Text>,
    /// `*` for all, and `None` for a cluster-scoped object.
    pub namespace: Option<Text>,
    /// `*` for all.
    pub name: Text,
    pub replicas: Option<u64>,
    pub privileged: bool,
    /// The paths that an update alters.
    pub changed: Vec<Text>,
    /// A `get` that returns the whole object, and not only a line about it.
    pub shows_content: bool,
}

impl List {
    pub const ALL: [Self; 5] =
        [Self::Commands, Self::Statements, Self::Files, Self::Urls, Self::Resources];

    pub fn name(self) -> &'static str {
        match self {
            Self::Commands => "commands",
            Self::Statements => "statements",
            Self::Files => "files",
            Self::Urls => "urls",
            Self::Resources => "resources",
        }
    }
}

impl Lists {
    /// Why this list may lack something that the action does, if it may.
    pub fn failure(&self, list: List) -> Option<&str> {
        let failure = self.failures.iter().find(|(only, _)| only.is_none_or(|it| it == list));
        failure.map(|(_, why)| why.as_str())
    }

    /// Whether every source could be read.
    pub fn is_whole(&self) -> bool {
        self.failures.is_empty()
    }

    pub fn count(&self, list: List) -> usize {
        match list {
            List::Commands => self.commands.len(),
            List::Statements => self.statements.len(),
            List::Files => self.files.len(),
            List::Urls => self.urls.len(),
            List::Resources => self.resources.len(),
        }
    }
}

impl Access {
    pub const WORDS: &[&str] = &["read", "write", "delete"];
}

impl From<Access> for &str {
    fn from(access: Access) -> Self {
        Access::WORDS.get(access as usize).copied().unwrap_or_default()
    }
}

impl Verb {
    pub const WORDS: &[&str] = &["get", "create", "update", "delete", "connect"];
}

impl From<Verb> for &str {
    fn from(verb: Verb) -> Self {
        Verb::WORDS.get(verb as usize).copied().unwrap_or_default()
    }
}
