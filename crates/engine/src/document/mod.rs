//! The text of a policy file to JSON values, and places in those back to the text.

mod events;
mod kubectl;
mod locate;
mod spellings;

use serde_json::Value;
use serde_json::value::RawValue;
use serde_saphyr::{budget, options};

pub use locate::{Spans, locate};
pub use spellings::Spelling;

use crate::finding::Finding;
use crate::json::{self, ParseError};
use crate::place::Place;

pub const MAX_FILE_BYTES: usize = 32 << 20;
/// Room for the deepest `when`, in a manifest, in a list.
pub const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Json,
}

#[derive(Debug)]
pub struct Document {
    /// Null for an empty document.
    pub value: Value,
    /// Spellings that kubectl reads in another way. Places start at the top of the document.
    pub ambiguities: Vec<Finding>,
    /// For `check_spellings` to judge. Places start at the top of the document.
    pub spellings: Vec<(Place, Spelling)>,
}

pub fn parse(text: &str, syntax: Syntax) -> Result<Vec<Document>, ParseError> {
    match syntax {
        Syntax::Json => parse_json(text),
        Syntax::Yaml => parse_yaml(text),
    }
}

fn parse_json(text: &str) -> Result<Vec<Document>, ParseError> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut documents = Vec::new();
    while let Some(raw) = stream.next() {
        let raw = raw?.get();
        let value = json::parse(raw.as_bytes(), MAX_DEPTH).map_err(|error| {
            let lines_before =
                text.bytes().take(stream.byte_offset() - raw.len()).filter(|b| *b == b'\n').count();
            ParseError { line: error.line + lines_before, ..error }
        })?;
        documents.push(Document { value, ambiguities: Vec::new(), spellings: Vec::new() });
    }
    Ok(documents)
}

fn parse_yaml(text: &str) -> Result<Vec<Document>, ParseError> {
    // kubectl adds a missing final newline, which changes the value of a final `|` block.
    let ended = format!("{text}\n");
    let text = if text.ends_with('\n') { text } else { &ended };
    let options = options! {
        legacy_octal_numbers: true,
        skip_null_documents: false,
        with_snippet: false,
        emit_comments: false,
        budget: budget! {
            max_depth: MAX_DEPTH,
            max_documents: 100_000,
            max_events: 8_000_000,
            max_nodes: 4_000_000,
            max_merge_keys: 100_000,
            // Many rules may share one anchor, so a high ratio of aliases to anchors is allowed.
            enforce_alias_anchor_ratio: false,
        },
    };
    let values: Vec<Value> =
        serde_saphyr::from_str_multiple_with_options(text, options).map_err(yaml_error)?;
    let mut ambiguities = kubectl::ambiguities(text);
    let mut spellings = spellings::spellings(text);
    let document = |(index, value)| Document {
        value,
        ambiguities: ambiguities.remove(&index).unwrap_or_default(),
        spellings: spellings.remove(&index).unwrap_or_default(),
    };
    Ok(values.into_iter().enumerate().map(document).collect())
}

fn yaml_error(error: serde_saphyr::Error) -> ParseError {
    let (line, column) =
        error.location().map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
    let text = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let message = match error.budget_breach() {
        Some(_) => format!(
            "with its aliases written out, this is too large, or its depth is above {MAX_DEPTH}"
        ),
        None => text.split(" at line ").next().unwrap_or_default().to_owned(),
    };
    ParseError { message, line, column }
}
