//! Reading SQL without knowing its dialect.
//!
//! `lexer` splits the text once for each dialect that would split it differently. `statement` then
//! finds verbs and tables by the words around them. It has no grammar, so unfamiliar syntax can't stop it.

mod boundary;
mod condition;
mod dialect;
mod head;
mod lexer;
mod reader;
mod statement;
mod tables;
mod vocabulary;

pub use vocabulary::{SQL_OBJECTS, SQL_VERBS};

use crate::collector::Collector;
use crate::limits::Result;
use crate::lists::Statement;
use crate::word::{SHOWN_UNKNOWN, UNKNOWN};
use dialect::Dialect;
use lexer::{Tokens, Unclosed};

/// Lists the statements of every dialect's reading. If none can read it all, returns why.
pub fn read(text: &str, found: &mut Collector) -> Result<Option<Unclosed>> {
    let lower = text.to_ascii_lowercase();
    let (mut failure, mut has_reading) = (None, false);
    let dialects = Dialect::that_differ_on(&lower);
    for dialect in &dialects {
        let mut tokens = Tokens::of(text, &lower, *dialect);
        has_reading |= tokens.unclosed.is_none();
        failure = failure.or(tokens.unclosed);
        tokens.drop_unfinished_statement();
        reader::Reader::new(&tokens, 0, found).statements()?;
    }
    if !has_reading {
        for dialect in dialects {
            reader::Reader::new(&Tokens::of(text, &lower, dialect), 0, found).statements()?;
        }
    }
    if !has_reading || text.contains(UNKNOWN) {
        found.add_statement(unknown_statement())?;
    }
    Ok(failure.filter(|_| !has_reading))
}

/// For SQL that can't be seen, such as a file given to a client.
pub fn unknown_statement() -> Statement {
    let tables = vec![SHOWN_UNKNOWN.into()];
    Statement { verb: "other", tables, writes: true, ..Statement::default() }
}

/// Whether a text that could be anything is SQL. Without a `hint` that it is, one verb is not
/// enough, because English has those too.
pub fn looks_like_sql(text: &str, has_hint: bool) -> bool {
    let lower = text.to_ascii_lowercase();
    let is_sql =
        |dialect| vocabulary::begins_like_sql(&Tokens::of(text, &lower, dialect), has_hint);
    Dialect::that_differ_on(&lower).into_iter().any(is_sql)
}
