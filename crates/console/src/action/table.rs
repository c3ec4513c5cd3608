//! Parameters as a table, with commands and queries set apart as code.

use kuberein_readers::holds_code;
use serde_json::{Value, json};

const MAX_ROWS: usize = 500;
/// Each row repeats its path, so long ones could make a page many times the size of its action.
const MAX_PATH_BYTES: usize = 200;

#[derive(Default)]
pub struct Table {
    pub code: Vec<Row>,
    pub rows: Vec<Row>,
}

pub struct Row {
    /// Such as `items[0].sku`.
    pub path: String,
    pub text: String,
}

impl Table {
    /// `None` if it would be too large to read.
    pub fn of(params: &Value) -> Option<Self> {
        let mut table = Self::default();
        table.add(String::new(), false, params)?;
        Some(table)
    }

    fn add(&mut self, path: String, is_code: bool, value: &Value) -> Option<()> {
        if self.rows.len() + self.code.len() >= MAX_ROWS || path.len() > MAX_PATH_BYTES {
            return None;
        }
        match value {
            Value::Object(map) if !map.is_empty() => {
                let dot = if path.is_empty() { "" } else { "." };
                for (key, item) in map {
                    self.add(format!("{path}{dot}{}", step(key)), holds_code(key), item)?;
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.add(format!("{path}[{index}]"), false, item)?;
                }
            }
            Value::String(text) if is_code && !text.is_empty() || text.contains('\n') => {
                self.code.push(Row { path, text: text.clone() });
            }
            Value::String(text) if reads_as_text(text) => {
                self.rows.push(Row { path, text: text.clone() })
            }
            other => self.rows.push(Row { path, text: other.to_string() }),
        }
        Some(())
    }
}

/// A key is quoted if it could pass for several steps.
fn step(key: &str) -> String {
    let is_plain = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if is_plain { key.to_owned() } else { json!(key).to_string() }
}

/// Without quotes, `500` would pass for a number, and a space at either end would be lost.
fn reads_as_text(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && serde_json::from_str::<Value>(text).is_err()
}
