//! A JSON value to a Rust type.
//!
//! serde_json's own decoder quotes the offending value, takes a list for a struct and has no path
//! in its errors. This one names the place, keeps values out, and reads a null field as absent.

use std::fmt::{self, Display};

use serde::de::value::{StrDeserializer, StringDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, Unexpected, Visitor};
use serde_json::Value;

use crate::place::{Place, Step};
use crate::text::{listed, suggestion};

#[derive(Debug)]
pub struct DecodeError {
    pub place: Place,
    pub problem: Problem,
}

#[derive(Debug)]
pub enum Problem {
    Missing,
    UnknownKey { hint: String },
    WrongType { expected: String, found: &'static str },
    NotOneOf(&'static [&'static str]),
    Other(String),
}

pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, DecodeError> {
    T::deserialize(Decoder(value))
}

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

impl DecodeError {
    fn new(problem: Problem) -> Self {
        Self { place: Place::default(), problem }
    }

    fn wrong_type(expected: &str, found: &Value) -> Self {
        Self::new(Problem::WrongType { expected: expected.to_owned(), found: type_name(found) })
    }

    pub fn under(mut self, step: Step) -> Self {
        self.place.0.insert(0, step);
        self
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("is required"),
            Self::UnknownKey { hint } => write!(f, "is not a known field; {hint}"),
            Self::WrongType { expected, found } => write!(f, "must be {expected}, not {found}"),
            Self::NotOneOf(words) => write!(f, "must be one of {}", listed(*words)),
            Self::Other(message) => f.write_str(message),
        }
    }
}

impl Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.place.is_top() {
            write!(f, "the input {}", self.problem)
        } else {
            write!(f, "`{}` {}", self.place, self.problem)
        }
    }
}

impl std::error::Error for DecodeError {}

impl de::Error for DecodeError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(Problem::Other(message.to_string()))
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format!("must be {expected}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(_: &str, words: &'static [&'static str]) -> Self {
        Self::new(Problem::NotOneOf(words))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(Problem::Missing).under(Step::Key(field.to_owned()))
    }
}

struct Decoder(Value);

type Decoded<T> = Result<T, DecodeError>;

macro_rules! only {
    ($($method:ident: $holds:ident, $expected:literal;)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
            if !self.0.$holds() {
                return Err(DecodeError::wrong_type($expected, &self.0));
            }
            self.deserialize_any(visitor)
        }
    )+};
}

impl<'de> de::Deserializer<'de> for Decoder {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::String(text) => visitor.visit_string(text),
            Value::Number(number) => number.deserialize_any(visitor).map_err(de::Error::custom),
            Value::Array(items) => visitor.visit_seq(Items(items.into_iter().enumerate())),
            Value::Object(map) => visitor.visit_map(Entries { rest: map.into_iter(), next: None }),
        }
    }

    only! {
        deserialize_bool: is_boolean, "true or false";
        deserialize_f64: is_number, "a number";
        deserialize_str: is_string, "a string";
        deserialize_string: is_string, "a string";
        deserialize_seq: is_array, "a list";
        deserialize_map: is_object, "an object";
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        let whole = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
        let count = self.0.as_u64().or_else(|| self.0.as_f64().filter(whole).map(|n| n as u64));
        match count {
            Some(count) => visitor.visit_u64(count),
            None => Err(de::Error::custom("must be a whole number, 0 or more")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        let Value::Object(map) = self.0 else {
            return Err(DecodeError::wrong_type("an object", &self.0));
        };
        if let Some(key) = map.keys().find(|key| !fields.contains(&key.as_str())) {
            let hint = suggestion(key, fields);
            return Err(
                DecodeError::new(Problem::UnknownKey { hint }).under(Step::Key(key.clone()))
            );
        }
        let rest = map.into_iter().filter(|(_, value)| !value.is_null());
        visitor.visit_map(Entries { rest, next: None })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        match self.0 {
            Value::String(word) => visitor.visit_enum(StringDeserializer::new(word)),
            _ => Err(DecodeError::new(Problem::NotOneOf(words))),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char bytes byte_buf unit unit_struct newtype_struct
        tuple tuple_struct identifier ignored_any
    }
}

struct Items<I>(I);

impl<'de, I: Iterator<Item = (usize, Value)>> de::SeqAccess<'de> for Items<I> {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        let decode = |(index, item)| {
            seed.deserialize(Decoder(item)).map_err(|error| error.under(Step::Index(index)))
        };
        self.0.next().map(decode).transpose()
    }
}

struct Entries<I> {
    rest: I,
    next: Option<(String, Value)>,
}

impl<'de, I: Iterator<Item = (String, Value)>> de::MapAccess<'de> for Entries<I> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        self.next = self.rest.next();
        self.next.as_ref().map(|(key, _)| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<S::Value> {
        let (key, value) = self.next.take().unwrap_or_default();
        seed.deserialize(Decoder(value)).map_err(|error| error.under(Step::Key(key)))
    }
}
