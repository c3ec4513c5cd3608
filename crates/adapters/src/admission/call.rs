//! A review with its objects parsed, and helpers for reading them.

use kuberein_engine::{MAX_BODY_DEPTH, json};
use serde_json::Value;
use serde_json::value::RawValue;

use super::review::Review;

/// The objects stay text at first, so that one which can't be read does not fail the whole review.
pub type AgentReview = Review<Box<RawValue>>;

pub struct Call<'a> {
    pub review: &'a AgentReview,
    pub object: Option<Value>,
    pub old_object: Option<Value>,
}

impl<'a> Call<'a> {
    pub fn parse(review: &'a AgentReview) -> Result<Self, String> {
        let parse = |object: &Option<Box<RawValue>>| {
            let object = object.as_ref().map(|it| json::parse(it.get().as_bytes(), MAX_BODY_DEPTH));
            let object =
                object.transpose().map_err(|error| format!("the object can't be read: {error}"))?;
            Ok::<_, String>(object.filter(Value::is_object))
        };
        Ok(Self { review, object: parse(&review.object)?, old_object: parse(&review.old_object)? })
    }
}

pub fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

pub fn remove(value: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(Value::Object(map)) = value.pointer_mut(pointer) {
        map.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

/// Adds the objects on the way to it that are missing.
pub fn set(mut value: &mut Value, path: &[&str], new: Value) {
    for key in path {
        if value.is_null() {
            *value = Value::Object(serde_json::Map::new());
        }
        let Value::Object(map) = value else { return };
        value = map.entry(*key).or_insert(Value::Null);
    }
    *value = new;
}
