//! Servers differ on whether case matters in a key, so a message must read the same either way.

use std::collections::HashSet;

/// As Go matches keys: `ſ` is `s`, and the Kelvin sign is `k`.
pub fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.to_uppercase().to_lowercase() }
}

/// `known` are the protocol's keys in this place.
pub fn spelt_exactly<'a>(
    mut keys: impl Iterator<Item = &'a String>,
    known: &[&str],
) -> Result<(), &'static str> {
    let mut seen = HashSet::new();
    let is_plain = |key: &String| {
        let folded = folded(key);
        known.iter().all(|it| it == key || !it.eq_ignore_ascii_case(&folded)) && seen.insert(folded)
    };
    keys.all(is_plain).then_some(()).ok_or(
        "the message has keys that differ from each other, or from the protocol's, only in case",
    )
}
