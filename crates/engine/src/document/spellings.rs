//! Valid YAML that often means something other than what its writer had in mind.

use std::collections::HashMap;

use super::events::{self, Shape};
use crate::place::{Place, Step};

const BOOLEAN_WORDS: [&str; 6] = ["y", "n", "yes", "no", "on", "off"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// Nothing at all, which reads as null.
    Blank,
    /// An unquoted word such as `no` or `Off`, which reads as a boolean.
    BooleanWord(String),
}

/// Finds the suspicious spellings in a file, by document index.
pub fn spellings(text: &str) -> HashMap<usize, Vec<(Place, Spelling)>> {
    let mut found: HashMap<usize, Vec<_>> = HashMap::new();
    events::walk(text, |node| {
        let Shape::Scalar { text: scalar, plain: true } = node.shape else { return };
        // The parser gives `~` for a blank too, so only the text tells the two apart.
        let spelling = if matches!(scalar, "" | "~") && text.get(node.bytes) != Some("~") {
            Spelling::Blank
        } else if BOOLEAN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(scalar)) {
            Spelling::BooleanWord(scalar.to_owned())
        } else {
            return;
        };
        found.entry(node.document).or_default().push((merged(node.place), spelling));
    });
    found
}

/// Where a value ends up once each `<<` has been merged into its object.
fn merged(place: &Place) -> Place {
    let mut steps = Vec::new();
    let mut written = place.0.iter().peekable();
    while let Some(step) = written.next() {
        if matches!(step, Step::Key(key) if key == "<<") && written.peek().is_some() {
            written.next_if(|step| matches!(step, Step::Index(_)));
        } else {
            steps.push(step.clone());
        }
    }
    Place(steps)
}
