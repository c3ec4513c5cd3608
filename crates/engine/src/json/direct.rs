//! Bytes straight to a Rust type, with no JSON value in between.
//!
//! It accepts only what `parse` and `decode` together would, and gives the same result. It may
//! refuse more, such as a null for a default, and its callers then leave the input to those two.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};

type Names = &'static [&'static str];

/// `on_field` is told the name of each field that the input gives. `T` must have no struct or enum inside a list or a map.
pub fn decode_directly<T: DeserializeOwned>(
    bytes: &[u8],
    on_field: &dyn Fn(&'static str),
) -> Option<T> {
    // It reads long texts with escapes faster than serde_json does.
    let mut reader = sonic_rs::Deserializer::from_slice(bytes);
    let decoded = T::deserialize(Exact { inner: &mut reader, on_field }).ok()?;
    reader.end().ok().map(|()| decoded)
}

/// Wraps a deserializer, a seed or a visitor. The parser alone would pass over unknown keys, and
/// take a list for a struct and an object for an enum.
struct Exact<'a, T> {
    inner: T,
    on_field: &'a dyn Fn(&'static str),
}

/// Wraps a struct's visitor, and then its entries.
struct OnlyFields<'a, T> {
    inner: T,
    fields: Names,
    on_field: &'a dyn Fn(&'static str),
}

/// Reads a string that must be one of these.
struct OneOf(Names);

macro_rules! forward {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method(visitor)
        }
    )+};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Exact<'_, D> {
    type Error = D::Error;

    forward!(deserialize_any deserialize_bool deserialize_u64 deserialize_str deserialize_string deserialize_seq);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_option(Exact { inner: visitor, on_field: self.on_field })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(OnlyFields { inner: visitor, fields, on_field: self.on_field })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: Names,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        visitor.visit_enum(StrDeserializer::new(OneOf(words).deserialize(self.inner)?))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 f64 char bytes byte_buf unit unit_struct newtype_struct
        tuple tuple_struct map identifier ignored_any
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Exact<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(Exact { inner, on_field: self.on_field })
    }
}

/// For an option.
impl<'de, V: Visitor<'de>> Visitor<'de> for Exact<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_none<E: de::Error>(self) -> Result<V::Value, E> {
        self.inner.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(Exact { inner, on_field: self.on_field })
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for OnlyFields<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(OnlyFields { inner, fields: self.fields, on_field: self.on_field })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for OnlyFields<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let Some(field) = self.inner.next_key_seed(OneOf(self.fields))? else { return Ok(None) };
        (self.on_field)(field);
        seed.deserialize(StrDeserializer::new(field)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, inner: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(Exact { inner, on_field: self.on_field })
    }
}

impl<'de> DeserializeSeed<'de> for OneOf {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<&'static str, D::Error> {
        reader.deserialize_str(self)
    }
}

impl Visitor<'_> for OneOf {
    type Value = &'static str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a known name")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<&'static str, E> {
        self.0.iter().copied().find(|name| *name == text).ok_or_else(|| E::custom("unknown name"))
    }
}
