//! Reading the values that a path leads to.

use serde_json::{Number, Value};

use crate::action::field::Slot;

impl<'a> From<&'a Value> for Slot<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Absent,
            Value::Bool(value) => Self::Bool(*value),
            Value::String(text) => Self::Text(text),
            other => Self::Json(other),
        }
    }
}

impl<'a> Slot<'a> {
    /// Whether `test` holds for something at the end of `keys`. A path that meets a list continues
    /// into each element, and every way that leads nowhere is tested as `Absent`.
    pub fn reaches(self, keys: &[String], test: &mut impl FnMut(Self) -> bool) -> bool {
        match (self, keys) {
            (Self::Column(lists, field), _) => match field.list.map_or(0, |list| lists.count(list))
            {
                0 => test(Self::Absent),
                count => (0..count).any(|at| test(field.in_element(lists, at))),
            },
            (_, []) => test(self),
            (Self::Json(Value::Object(map)), [key, rest @ ..]) => {
                map.get(key).map_or(Self::Absent, Self::from).reaches(rest, test)
            }
            (Self::Json(Value::Array(items)), _) if !items.is_empty() => {
                items.iter().any(|item| Self::from(item).reaches(keys, test))
            }
            _ => test(Self::Absent),
        }
    }

    /// Whether `test` holds for some element or, if there is none to try, for this itself.
    pub fn has_element(self, test: &mut impl FnMut(Self) -> bool) -> bool {
        match self {
            Self::Json(Value::Array(items)) if !items.is_empty() => {
                items.iter().any(|item| Self::from(item).has_element(test))
            }
            Self::Texts(words) => words.iter().any(|word| test(Self::Text(word))),
            _ => test(self),
        }
    }

    /// Whether `test` holds for some text inside, numbers and booleans being read as JSON.
    pub fn has_text(self, test: &mut impl FnMut(&str) -> bool) -> bool {
        match self {
            Self::Absent => false,
            Self::Text(text) => test(text),
            Self::Bool(value) => test(if value { "true" } else { "false" }),
            Self::Count(count) => test(&count.to_string()),
            Self::TextList(items) => items.iter().any(|item| test(item)),
            Self::Texts(words) => words.iter().any(|word| test(word)),
            // `reaches` has opened it by now.
            Self::Column(..) => false,
            Self::Json(Value::Array(items)) => {
                items.iter().any(|item| Self::from(item).has_text(test))
            }
            Self::Json(Value::Object(map)) => {
                map.values().any(|item| Self::from(item).has_text(test))
            }
            Self::Json(number) => test(&number.to_string()),
        }
    }

    /// Exact enough: lint keeps operands within the integers that a float holds.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Count(count) => Some(count as f64),
            Self::Json(value) => value.as_f64(),
            _ => None,
        }
    }

    /// The values of other types that a lenient server would take this for.
    pub fn coerced(self) -> impl Iterator<Item = Value> + use<> {
        let (other, word) = match self {
            Self::Text(text) => {
                let text = text.trim().replace('_', "").to_ascii_lowercase();
                (spelt_number(&text).map(Value::Number), text)
            }
            Self::Json(Value::Number(number)) => {
                (Some(number.to_string().into()), number.to_string())
            }
            _ => (None, String::new()),
        };
        let truth = match word.as_str() {
            "true" | "t" | "yes" | "y" | "on" | "1" | "1.0" => Some(true),
            "false" | "f" | "no" | "n" | "off" | "0" | "0.0" => Some(false),
            _ => None,
        };
        other.into_iter().chain(truth.map(Value::Bool))
    }

    pub fn equals(self, operand: &Value) -> bool {
        match (self, operand) {
            (Self::Text(text), Value::String(operand)) => text == operand,
            (Self::Bool(value), Value::Bool(operand)) => value == *operand,
            (_, Value::Number(operand)) => {
                self.number().is_some_and(|number| Some(number) == operand.as_f64())
            }
            (Self::TextList(items), Value::Array(operands)) => {
                items.len() == operands.len()
                    && items.iter().zip(operands).all(|(item, operand)| operand == item)
            }
            (Self::Texts(words), Value::Array(operands)) => {
                words.iter().map(|word| Some(&**word)).eq(operands.iter().map(Value::as_str))
            }
            (Self::Json(Value::Array(items)), Value::Array(operands)) => {
                items.len() == operands.len()
                    && items
                        .iter()
                        .zip(operands)
                        .all(|(item, operand)| Self::from(item).equals(operand))
            }
            (Self::Json(Value::Object(map)), Value::Object(operands)) => {
                map.values().filter(|value| !value.is_null()).count() == operands.len()
                    && operands.iter().all(|(key, operand)| {
                        map.get(key).is_some_and(|item| Self::from(item).equals(operand))
                    })
            }
            _ => false,
        }
    }

    pub fn contains(self, operand: &Value) -> bool {
        match self {
            Self::Text(text) => operand.as_str().is_some_and(|part| text.contains(part)),
            Self::TextList(items) => items.iter().any(|item| operand == item),
            Self::Texts(words) => words.iter().any(|word| operand == &**word),
            Self::Json(Value::Array(items)) => {
                items.iter().any(|item| Self::from(item).equals(operand))
            }
            _ => false,
        }
    }
}

fn spelt_number(text: &str) -> Option<Number> {
    let in_base = |prefix, base| u128::from_str_radix(text.strip_prefix(prefix)?, base).ok();
    let whole = in_base("0x", 16).or_else(|| in_base("0o", 8)).or_else(|| in_base("0b", 2));
    let number: f64 = whole.map(|whole| whole as f64).or_else(|| text.parse().ok())?;
    // JSON has no infinity, and the largest number compares with any operand as that does.
    Number::from_f64(number.clamp(f64::MIN, f64::MAX))
}
