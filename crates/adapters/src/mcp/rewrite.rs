//! Writing masked JSON without rounding the numbers beside what was masked.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

/// `masked` as text, with each number as it is spelt at the same place in `original`.
pub fn rewritten(original: &str, masked: &Value) -> String {
    let inside =
        |original: Option<&&RawValue>, value| rewritten(original.map_or("", |it| it.get()), value);
    match masked {
        Value::Number(_) if original.starts_with(|it: char| it.is_ascii_digit() || it == '-') => {
            original.to_owned()
        }
        Value::Array(items) => {
            let originals: Vec<&RawValue> = serde_json::from_str(original).unwrap_or_default();
            let items: Vec<_> =
                items.iter().enumerate().map(|(at, it)| inside(originals.get(at), it)).collect();
            format!("[{}]", items.join(","))
        }
        Value::Object(fields) => {
            let originals: HashMap<String, &RawValue> =
                serde_json::from_str(original).unwrap_or_default();
            let field = |(key, value): (&String, _)| {
                format!("{}:{}", Value::from(key.as_str()), inside(originals.get(key), value))
            };
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}
