//! The fields of the five lists under `derived`, which say what an action does.

use std::sync::LazyLock;

use kuberein_readers::{Access, List, Lists, SQL_OBJECTS, SQL_VERBS, Text, Verb};

use super::field::{Field, Slot, Type};

/// A field's name, its type, and how to read it from the element at a position.
type Member = (&'static str, Type, for<'a> fn(&'a Lists, usize) -> Slot<'a>);

macro_rules! members {
    ($list:ident, |$it:ident| $($name:ident: $holds:expr => $slot:expr),+ $(,)?) => {
        &[$((stringify!($name), $holds, |lists, at| lists.$list.get(at).map_or(Slot::Absent, |$it| $slot))),+]
    };
}

const COMMANDS: &[Member] = members!(commands, |it|
    program: Type::Text => Slot::Text(&it.program),
    folder: Type::Text => optional(it.folder.as_ref()),
    subcommand: Type::Text => optional(it.subcommand.as_ref()),
    operands: Type::Texts => words(&it.operands),
    flags: Type::Texts => words(&it.flags),
    args: Type::Texts => words(&it.args),
    line: Type::Text => Slot::Text(&it.line),
    bare_line: Type::Text => Slot::Text(&it.bare_line),
    piped_from: Type::Texts => words(&it.piped_from),
    code_from: Type::Texts => words(&it.code_from),
    dry_run: Type::Bool => Slot::Bool(it.dry_run),
    forks_endlessly: Type::Bool => Slot::Bool(it.forks_endlessly),
);
const STATEMENTS: &[Member] = members!(statements, |it|
    verb: Type::Enum(SQL_VERBS) => Slot::Text(it.verb),
    object: Type::Enum(SQL_OBJECTS) => it.object.map_or(Slot::Absent, Slot::Text),
    tables: Type::Texts => words(&it.tables),
    schemas: Type::Texts => words(&it.schemas),
    functions: Type::Texts => words(&it.functions),
    writes: Type::Bool => Slot::Bool(it.writes),
    all_rows: Type::Bool => Slot::Bool(it.all_rows),
    temporary: Type::Bool => Slot::Bool(it.temporary),
);
const FILES: &[Member] = members!(files, |it|
    access: Type::Enum(Access::WORDS) => Slot::Text(it.access.into()),
    path: Type::Text => Slot::Text(&it.path),
    recursive: Type::Bool => Slot::Bool(it.recursive),
    in_workspace: Type::Bool => Slot::Bool(it.in_workspace),
    covers_workspace: Type::Bool => Slot::Bool(it.covers_workspace),
    program: Type::Text => optional(it.program.as_ref()),
);
const URLS: &[Member] = members!(urls, |it|
    url: Type::Text => Slot::Text(&it.url),
    host: Type::Text => Slot::Text(&it.host),
);
const RESOURCES: &[Member] = members!(resources, |it|
    verb: Type::Enum(Verb::WORDS) => Slot::Text(it.verb.into()),
    group: Type::Text => Slot::Text(&it.group),
    resource: Type::Text => Slot::Text(&it.resource),
    subresource: Type::Text => optional(it.subresource.as_ref()),
    namespace: Type::Text => optional(it.namespace.as_ref()),
    name: Type::Text => Slot::Text(&it.name),
    replicas: Type::Count { max: u64::MAX } => it.replicas.map_or(Slot::Absent, Slot::Count),
    privileged: Type::Bool => Slot::Bool(it.privileged),
    changed: Type::Texts => words(&it.changed),
    shows_content: Type::Bool => Slot::Bool(it.shows_content),
);

/// With paths such as `derived.commands.program`.
pub static LIST_FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let of_list = |list: List| {
        members(list).iter().enumerate().map(move |(slot, (name, holds, _))| {
            let path = format!("{}.{name}", path_of(list));
            Field { path, slot, holds: *holds, optional: false, list: Some(list) }
        })
    };
    List::ALL.into_iter().flat_map(of_list).collect()
});

fn members(list: List) -> &'static [Member] {
    match list {
        List::Commands => COMMANDS,
        List::Statements => STATEMENTS,
        List::Files => FILES,
        List::Urls => URLS,
        List::Resources => RESOURCES,
    }
}

pub fn path_of(list: List) -> String {
    format!("derived.{}", list.name())
}

pub fn list_at(path: &str) -> Option<List> {
    List::ALL.into_iter().find(|list| path.strip_prefix("derived.") == Some(list.name()))
}

pub fn fields_of(list: List) -> impl Iterator<Item = &'static Field> + Clone {
    LIST_FIELDS.iter().filter(move |field| field.list == Some(list))
}

impl Field {
    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    /// For a field of a list: its value in one element.
    pub fn in_element<'a>(&self, lists: &'a Lists, at: usize) -> Slot<'a> {
        let member = self.list.and_then(|list| members(list).get(self.slot));
        member.map_or(Slot::Absent, |(_, _, read)| read(lists, at))
    }
}

fn words(words: &[Text]) -> Slot<'_> {
    if words.is_empty() { Slot::Absent } else { Slot::Texts(words) }
}

fn optional(text: Option<&Text>) -> Slot<'_> {
    text.map_or(Slot::Absent, |it| Slot::Text(it))
}
