//! A JSON object whose values are left as text.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::spelling::spelt_exactly;

/// The protocol's objects have a few.
const MAX_KEYS: usize = 1000;

pub struct Object<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Object<'a> {
    /// It is refused if a key is there twice, or differs only in case from another or from one that is `known`.
    pub fn parse(text: &'a str, known: &[&str]) -> Result<Self, &'static str> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let object =
            reader.deserialize_map(Self(Vec::new())).and_then(|it| reader.end().map(|()| it));
        let object = object.map_err(|_| "the message is not a valid JSON object")?;
        spelt_exactly(object.0.iter().map(|(key, _)| key), known)?;
        Ok(object)
    }

    /// The value as JSON text. `None` for null too.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.0
            .iter()
            .find(|(it, _)| it == key)
            .map(|(_, value)| value.get())
            .filter(|it| *it != "null")
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(it, _)| it == key)
    }

    pub fn string(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.get(key)?).ok()
    }

    /// Its text with these values, which are JSON text, in place of its own. They add no key.
    pub fn with(&self, replaced: &[(&str, &str)]) -> String {
        let entry = |(key, own): &(String, &RawValue)| {
            let new = replaced.iter().find(|(it, _)| it == key);
            format!("{}:{}", Value::from(key.as_str()), new.map_or(own.get(), |(_, value)| value))
        };
        format!("{{{}}}", self.0.iter().map(entry).collect::<Vec<_>>().join(","))
    }
}

impl<'a> Visitor<'a> for Object<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            if self.0.len() == MAX_KEYS {
                return Err(serde::de::Error::custom("too many keys"));
            }
            self.0.push(entry);
        }
        Ok(self)
    }
}
