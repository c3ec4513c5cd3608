//! Reading one list that narrows a scope, such as `kinds` or `name_globs`.

use serde::de::DeserializeOwned;

use super::reader::{Lint, Object};

/// Lists are limited because proving that an override narrows compares every old glob with every
/// new one.
const MAX_AXIS_ITEMS: usize = 1000;

pub fn axis<T: DeserializeOwned>(
    object: &mut Object,
    key: &'static str,
    lint: &mut Lint,
) -> Option<Vec<T>> {
    if object.is_empty_list(key) {
        object.report(
            key,
            format!("`{key}` is empty, so no action would ever match"),
            "list some, or leave the key out to mean any",
            lint,
        );
    }
    let items = object.list(key, lint)?;
    if items.len() > MAX_AXIS_ITEMS {
        object.report(
            key,
            format!("`{key}` has more than {MAX_AXIS_ITEMS} items"),
            "use `in` under `when` for a long list",
            lint,
        );
    }
    Some(items)
}
