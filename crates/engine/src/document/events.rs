//! Walks YAML as it is written, knowing the place of each node.

use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Tag};

use crate::place::{Place, Step};

pub struct Node<'a> {
    pub document: usize,
    /// For a key, the place of its value.
    pub place: &'a Place,
    pub bytes: Range<usize>,
    pub tag: Option<&'a Tag>,
    pub shape: Shape<'a>,
}

#[derive(Clone, Copy)]
pub enum Shape<'a> {
    DocumentStart,
    /// `position` counts the keys before it in its object.
    Key {
        text: &'a str,
        plain: bool,
        position: usize,
    },
    Scalar {
        text: &'a str,
        plain: bool,
    },
    Other,
}

/// A list or an object that is still open, and how many nodes it has had.
struct Open {
    is_object: bool,
    nodes: usize,
}

/// Stops quietly at a syntax error, which the parse proper reports.
pub fn walk(text: &str, mut visit: impl FnMut(Node<'_>)) {
    let (mut document, mut place, mut open) = (0, Place::default(), Vec::<Open>::new());
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let bytes = span.start.byte_offset().unwrap_or(0)..span.end.byte_offset().unwrap_or(0);
        let (scalar, tag) = match &event {
            Event::DocumentStart { .. } => {
                visit(Node {
                    document,
                    place: &Place::default(),
                    bytes,
                    tag: None,
                    shape: Shape::DocumentStart,
                });
                continue;
            }
            Event::DocumentEnd { .. } => {
                document += 1;
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                open.pop();
                continue;
            }
            Event::Scalar { value, style, tag, .. } => {
                (Some((value.as_ref(), matches!(style, ScalarStyle::Plain { .. }))), tag.as_deref())
            }
            Event::MappingStart { tag, .. } | Event::SequenceStart { tag, .. } => {
                (None, tag.as_deref())
            }
            Event::Alias { .. } => (None, None),
            _ => continue,
        };

        let mut shape = scalar.map_or(Shape::Other, |(text, plain)| Shape::Scalar { text, plain });
        let depth = open.len();
        place.0.truncate(depth);
        if let Some(parent) = open.last_mut() {
            if !parent.is_object {
                place.0.truncate(depth - 1);
                place.0.push(Step::Index(parent.nodes));
            } else if parent.nodes % 2 == 0 {
                let (text, plain) = scalar.unwrap_or_default();
                shape = Shape::Key { text, plain, position: parent.nodes / 2 };
                place.0.truncate(depth - 1);
                place.0.push(Step::Key(text.to_owned()));
            }
            parent.nodes += 1;
        }
        visit(Node { document, place: &place, bytes, tag, shape });
        if let Event::MappingStart { .. } | Event::SequenceStart { .. } = event {
            open.push(Open { is_object: matches!(event, Event::MappingStart { .. }), nodes: 0 });
        }
    }
}
