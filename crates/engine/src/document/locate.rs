//! Where in the text a place is. Done only when there is something to report.

use std::collections::HashMap;
use std::ops::Range;

use super::events::{self, Shape};
use crate::place::Place;

/// Byte ranges in the text.
#[derive(Clone, Debug, Default)]
pub struct Spans {
    pub key: Option<Range<usize>>,
    /// A scalar or an alias whole; only the start of a list or an object.
    pub value: Range<usize>,
    pub is_scalar: bool,
}

/// Finds each `(document, place)`. One that is not written out, because it is missing or behind an
/// alias, gets the spans of the nearest place above it.
pub fn locate(text: &str, wanted: &[(usize, Place)]) -> Vec<Spans> {
    let upwards = |(document, place): &(usize, Place)| {
        let (document, steps) = (*document, place.0.clone());
        (0..=steps.len())
            .rev()
            .map(move |length| (document, Place(steps.iter().take(length).cloned().collect())))
    };
    let mut found: HashMap<_, Option<Spans>> =
        wanted.iter().flat_map(upwards).map(|at| (at, None)).collect();
    events::walk(text, |node| {
        if let Some(spans) = found.get_mut(&(node.document, node.place.clone())) {
            let spans = spans.get_or_insert_default();
            match node.shape {
                Shape::Key { .. } => spans.key = Some(node.bytes),
                Shape::DocumentStart => {}
                shape => {
                    (spans.value, spans.is_scalar) =
                        (node.bytes, matches!(shape, Shape::Scalar { .. }))
                }
            }
        }
    });
    wanted
        .iter()
        .map(|at| upwards(at).find_map(|at| found.get(&at)?.clone()).unwrap_or_default())
        .collect()
}
