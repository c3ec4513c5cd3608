//! A finding, placed in its file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use kuberein_engine::document::{self, Spans};
use kuberein_engine::json::ParseError;
use kuberein_engine::{Code, Finding, Place, Step};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::File;

#[derive(Debug)]
pub struct Diagnostic {
    pub finding: Finding,
    pub file: Arc<File>,
    /// The text to point at. Empty, at the start, if it is about the whole file.
    pub bytes: Range<usize>,
    pub line: usize,
    pub column: usize,
}

/// A value in a file.
#[derive(Clone, Debug)]
pub struct Site {
    pub file: Arc<File>,
    pub document: usize,
    pub place: Place,
    /// The document is a bare list of rules, with no `rules` key.
    pub is_bare: bool,
}

/// Findings that have yet to be found in their files, which takes another pass over each.
#[derive(Default)]
pub struct Findings {
    unlocated: BTreeMap<String, Vec<(Site, Finding)>>,
    located: Vec<Diagnostic>,
}

impl Site {
    pub fn top(file: &Arc<File>, document: usize) -> Self {
        Self { file: Arc::clone(file), document, place: Place::default(), is_bare: false }
    }

    /// Makes a place in the document relative to this value. `None` if it is outside the value.
    pub fn within(&self, place: &Place) -> Option<Place> {
        let top = if self.is_bare { Place::default().key("rules") } else { Place::default() };
        Some(top.then(place.0.strip_prefix(self.place.0.as_slice())?))
    }

    pub fn at(&self, place: Place) -> Self {
        Self { place: self.place.then(&place.0), ..self.clone() }
    }
}

impl Findings {
    /// The finding's place is relative to `site`.
    pub fn add(&mut self, site: &Site, finding: Finding) {
        self.unlocated.entry(site.file.name.clone()).or_default().push((site.clone(), finding));
    }

    pub fn invalid(&mut self, site: &Site, keys: &[&str], message: String, fix: impl Into<String>) {
        let place = Place(keys.iter().map(|key| Step::Key((*key).to_owned())).collect());
        self.add(site, Finding::new(Code::InvalidFile, place, message, fix));
    }

    pub fn whole_file(&mut self, file: &Arc<File>, message: String, fix: &str) {
        let finding = Finding::new(Code::InvalidFile, Place::default(), message, fix);
        self.located.push(Diagnostic {
            finding,
            file: Arc::clone(file),
            bytes: 0..0,
            line: 1,
            column: 1,
        });
    }

    pub fn syntax_error(
        &mut self,
        file: &Arc<File>,
        ParseError { message, line, column }: ParseError,
    ) {
        let text = file.text.as_deref().unwrap_or_default();
        let start = line_starts(text).get(line.saturating_sub(1)).copied().unwrap_or(text.len());
        let mut chars = text
            .get(start..)
            .unwrap_or_default()
            .split('\n')
            .next()
            .unwrap_or_default()
            .char_indices();
        let at = start + chars.nth(column.saturating_sub(1)).map_or(0, |(offset, _)| offset);
        let fix =
            "check the indentation, and put text that has `: `, `#`, `*` or `\\` in single quotes";
        let fix = if file.syntax == document::Syntax::Json { "correct the JSON here" } else { fix };
        let finding = Finding::new(Code::InvalidFile, Place::default(), message, fix);
        self.located.push(Diagnostic {
            finding,
            file: Arc::clone(file),
            bytes: at..text.ceil_char_boundary(at + 1),
            line: line.max(1),
            column: column.max(1),
        });
    }

    pub fn has_errors(&self) -> bool {
        !self.located.is_empty()
            || self.unlocated.values().flatten().any(|(_, finding)| finding.is_error())
    }

    /// In the order of files and lines.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut diagnostics = self.located;
        for findings in self.unlocated.into_values() {
            let Some(file) = findings.first().map(|(site, _)| Arc::clone(&site.file)) else {
                continue;
            };
            let text = file.text.as_deref().unwrap_or_default();
            let in_document = |(site, finding): &(Site, Finding)| {
                let steps = finding.place.0.get(usize::from(site.is_bare)..).unwrap_or_default();
                (site.document, site.place.then(steps))
            };
            let spans =
                document::locate(text, &findings.iter().map(in_document).collect::<Vec<_>>());
            let starts = line_starts(text);
            for ((_, finding), spans) in findings.into_iter().zip(spans) {
                let bytes = highlighted_range(&finding, spans);
                let line = starts.partition_point(|start| *start <= bytes.start);
                let before = starts
                    .get(line.saturating_sub(1))
                    .and_then(|start| text.get(*start..bytes.start));
                let column = 1 + before.map_or(0, |before| before.chars().count());
                diagnostics.push(Diagnostic {
                    finding,
                    file: Arc::clone(&file),
                    bytes,
                    line,
                    column,
                });
            }
        }
        diagnostics.sort_by(|one, other| {
            (&one.file.name, one.bytes.start).cmp(&(&other.file.name, other.bytes.start))
        });
        diagnostics
    }
}

/// The bytes to underline: a scalar value, or else the key.
fn highlighted_range(finding: &Finding, Spans { key, value, is_scalar }: Spans) -> Range<usize> {
    let points_at_key = finding.is_about_a_key();
    key.filter(|_| points_at_key || !is_scalar || value.is_empty()).unwrap_or(value)
}

fn line_starts(text: &str) -> Vec<usize> {
    [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect()
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { finding, file, line, column, .. } = self;
        json!({
            "code": finding.code.as_str(),
            "severity": finding.code.level(),
            "rule_id": finding.rule_id,
            "message": finding.sentence(),
            "fix": finding.fix,
            "file": file.name,
            "line": line,
            "column": column,
        })
        .serialize(serializer)
    }
}
