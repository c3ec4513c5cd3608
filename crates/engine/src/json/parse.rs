//! Bytes to a JSON value, refusing duplicate keys and deep nesting.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use crate::place::{Place, Step};

#[derive(Debug, thiserror::Error)]
#[error("{message} (line {line}, column {column})")]
pub struct ParseError {
    pub message: String,
    pub line: usize,
    pub column: usize,
}

impl From<serde_json::Error> for ParseError {
    fn from(error: serde_json::Error) -> Self {
        let (line, column) = (error.line(), error.column());
        let text = error.to_string();
        let message = text.strip_suffix(&format!(" at line {line} column {column}"));
        Self { message: message.unwrap_or(&text).to_owned(), line, column }
    }
}

/// Parses one value in which lists and objects nest at most `max_depth` deep.
pub fn parse(bytes: &[u8], max_depth: usize) -> Result<Value, ParseError> {
    let duplicate = RefCell::new(None);
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let parsed = Strict { depth: 0, max_depth, duplicate: &duplicate }
        .deserialize(&mut reader)
        .and_then(|value| reader.end().map(|()| value));
    parsed.map_err(|error| {
        let mut error = ParseError::from(error);
        if let Some(place) = duplicate.take() {
            error.message = format!("duplicate key `{place}`");
        }
        error
    })
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    depth: usize,
    max_depth: usize,
    /// Built while the error unwinds, so that good input pays nothing for it.
    duplicate: &'a RefCell<Option<Place>>,
}

impl Strict<'_> {
    fn inside<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == self.max_depth {
            return Err(E::custom(format!("nested more than {} levels deep", self.max_depth)));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn failed_under(self, step: Step) {
        if let Some(place) = self.duplicate.borrow_mut().as_mut() {
            place.0.insert(0, step);
        }
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty)),+) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )+};
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let mut items = Vec::new();
        while let Some(item) = access
            .next_element_seed(inside)
            .inspect_err(|_| self.failed_under(Step::Index(items.len())))?
        {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inside = self.inside()?;
        let mut entries = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            match entries.entry(key) {
                Entry::Occupied(taken) => {
                    self.duplicate.replace(Some(Place::default().key(taken.key())));
                    return Err(de::Error::custom("duplicate key"));
                }
                Entry::Vacant(free) => {
                    let value = access
                        .next_value_seed(inside)
                        .inspect_err(|_| self.failed_under(Step::Key(free.key().clone())))?;
                    free.insert(value);
                }
            }
        }
        Ok(Value::Object(entries))
    }
}

/// One value within a larger input, refused for what `parse` would refuse it for.
pub fn strict_value<'de, D: de::Deserializer<'de>>(
    reader: D,
    max_depth: usize,
) -> Result<Value, D::Error> {
    Strict { depth: 0, max_depth, duplicate: &RefCell::new(None) }.deserialize(reader)
}
