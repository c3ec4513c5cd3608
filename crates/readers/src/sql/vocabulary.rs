//! The words for verbs and objects.

use super::lexer::{Kind, Tokens};

/// `other` is any statement that begins with none of the rest.
pub const SQL_VERBS: &[&str] = &[
    "select",
    "insert",
    "update",
    "delete",
    "merge",
    "replace",
    "truncate",
    "create",
    "alter",
    "drop",
    "rename",
    "comment",
    "grant",
    "revoke",
    "explain",
    "show",
    "describe",
    "call",
    "execute",
    "do",
    "prepare",
    "declare",
    "copy",
    "load",
    "set",
    "reset",
    "use",
    "pragma",
    "begin",
    "commit",
    "rollback",
    "savepoint",
    "lock",
    "vacuum",
    "analyze",
    "optimize",
    "reindex",
    "refresh",
    "attach",
    "detach",
    "backup",
    "restore",
    "kill",
    "shutdown",
    "other",
];

pub const SQL_OBJECTS: &[&str] = &[
    "table",
    "column",
    "partition",
    "constraint",
    "index",
    "view",
    "schema",
    "database",
    "tablespace",
    "role",
    "function",
    "procedure",
    "trigger",
    "sequence",
    "type",
    "extension",
    "policy",
    "other",
];

/// Those that change no data and no definition by themselves.
const HARMLESS_VERBS: [&str; 11] = [
    "select",
    "explain",
    "show",
    "describe",
    "set",
    "reset",
    "use",
    "begin",
    "commit",
    "rollback",
    "savepoint",
];

pub fn verb(word: &str) -> Option<&'static str> {
    let word = match word {
        "with" | "values" | "table" | "from" | "sel" => "select",
        "upsert" => "insert",
        "deny" => "revoke",
        "desc" => "describe",
        "exec" => "execute",
        "start" => "begin",
        "end" => "commit",
        "abort" => "rollback",
        "analyse" => "analyze",
        "other" => return None,
        word => word,
    };
    SQL_VERBS.iter().copied().find(|it| *it == word)
}

pub fn writes(verb: &str) -> bool {
    !HARMLESS_VERBS.contains(&verb)
}

pub struct Object {
    pub kind: &'static str,
    pub is_temporary: bool,
    /// The position after its keyword.
    pub end: usize,
}

/// What a CREATE, ALTER or DROP before `at` acts on, if that is a familiar kind of object.
pub fn object(tokens: &Tokens<'_>, at: usize) -> Option<Object> {
    const MAX_MODIFIERS: usize = 8;
    let mut is_temporary = false;
    for at in at..=at + MAX_MODIFIERS {
        let kind = match tokens.word(at) {
            "database" | "application" | "server"
                if tokens.word(at + 1) == "role" && tokens.is_name(at + 2) =>
            {
                continue;
            }
            "table" if tokens.word(at + 1) == "function" && tokens.is_name(at + 2) => continue,
            "temp" | "temporary" | "volatile" => {
                is_temporary = true;
                continue;
            }
            word if is_modifier(word) => continue,
            "user" if tokens.word(at + 1) == "mapping" && tokens.is_name(at + 2) => return None,
            "tables" | "owned" => "table",
            "user" | "login" | "group" => "role",
            "keyspace" | "catalog" => "database",
            "proc" => "procedure",
            "other" => return None,
            word => SQL_OBJECTS.iter().copied().find(|it| *it == word)?,
        };
        return Some(Object { kind, is_temporary, end: at + 1 });
    }
    None
}

fn is_modifier(word: &str) -> bool {
    matches!(
        word,
        "or" | "replace"
            | "alter"
            | "global"
            | "local"
            | "private"
            | "unlogged"
            | "unique"
            | "clustered"
            | "nonclustered"
            | "fulltext"
            | "spatial"
            | "materialized"
            | "recursive"
            | "external"
            | "foreign"
            | "virtual"
            | "transient"
            | "secure"
            | "snapshot"
            | "dynamic"
            | "iceberg"
            | "hybrid"
            | "event"
            | "online"
            | "ignore"
            | "pluggable"
    )
}

/// A word after which an expression must go on, so that no statement can begin.
pub fn is_connective(word: &str) -> bool {
    matches!(
        word,
        "select"
            | "distinct"
            | "from"
            | "join"
            | "where"
            | "and"
            | "or"
            | "not"
            | "by"
            | "having"
            | "when"
            | "case"
            | "like"
            | "in"
            | "is"
            | "between"
            | "for"
            | "of"
            | "before"
            | "after"
            | "with"
            | "show"
            | "key"
            | "character"
            | "into"
            | "add"
            | "column"
            | "returning"
    )
}

/// See [`super::looks_like_sql`].
pub fn begins_like_sql(tokens: &Tokens<'_>, has_hint: bool) -> bool {
    let at =
        (0..).find(|at| !matches!(tokens.kind(*at), Kind::Mark(b'(' | b';'))).unwrap_or_default();
    let (first, second) = (tokens.word(at), tokens.word(at + 1));
    let ends_at = |at| matches!(tokens.kind(at), Kind::End | Kind::Mark(b';' | b',' | b'.'));
    let has = |word| {
        (at..).take_while(|at| tokens.kind(*at) != Kind::End).any(|at| tokens.word(at) == word)
    };
    match first {
        _ if has_hint => verb(first).is_some() || changes_data_later(tokens, at),
        "select" => has("from") || !tokens.is_name(at + 1) || !tokens.is_name(at + 2),
        "insert" | "merge" | "replace" => second == "into",
        "update" => has("set"),
        "delete" => second == "from",
        "truncate" => second == "table" || tokens.is_name(at + 1) && ends_at(at + 2),
        "create" | "alter" | "drop" => object(tokens, at + 1).is_some(),
        "grant" | "revoke" => has("on") && (has("to") || has("from")),
        "with" => has("as") && has("from"),
        "explain" | "begin" | "start" | "commit" | "set" | "use" => {
            has("from") || has("table") || has("update")
        }
        _ => false,
    }
}

/// After a semicolon, or after a condition as SQL Server allows, in words that prose and code don't use.
fn changes_data_later(tokens: &Tokens<'_>, first: usize) -> bool {
    let is_a_test = matches!(tokens.word(first + 1), "exists" | "not" | "object_id")
        || !tokens.is_name(first + 1)
        || tokens.is_mark(first + 2, b'(')
        || tokens.text(first + 1).starts_with('@');
    let has_condition = matches!(tokens.word(first), "if" | "while") && is_a_test;
    let changes_data = |at: usize| match (tokens.word(at), tokens.word(at + 1)) {
        ("delete", "from") | ("insert" | "merge", "into") | ("truncate", "table") => true,
        ("drop" | "alter", _) => object(tokens, at + 1).is_some(),
        // `delete a.b` is JavaScript.
        ("delete" | "truncate", _) => {
            tokens.is_name(at + 1)
                && (matches!(tokens.kind(at + 2), Kind::End | Kind::Mark(b';' | b','))
                    || matches!(tokens.word(at + 2), "where" | "cascade"))
        }
        ("grant" | "revoke", _) => (2..=8).any(|ahead| tokens.word(at + ahead) == "on"),
        ("exec" | "execute", _) => has_condition,
        ("update", _) => (2..=6).any(|ahead| tokens.word(at + ahead) == "set"),
        _ => false,
    };
    let mut later = (first + 1..).take_while(|at| tokens.kind(*at) != Kind::End);
    later.any(|at| (has_condition || tokens.is_mark(at - 1, b';')) && changes_data(at))
}
