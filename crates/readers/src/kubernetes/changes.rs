//! The paths that an update alters.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde_json::Value;

use crate::lists::Text;
use crate::word::SHOWN_UNKNOWN;

/// With more than this, the last is `?`.
const MAX_PATHS: usize = 200;
const MAX_PATH_BYTES: usize = 1000;
/// The API server or kubectl changes these on every write.
const BOOKKEEPING: [&str; 5] = [
    "metadata.managedFields",
    "metadata.resourceVersion",
    "metadata.generation",
    "metadata.annotations.\"kubectl.kubernetes.io/last-applied-configuration\"",
    "metadata.annotations.\"deployment.kubernetes.io/revision\"",
];
const RESTARTED_AT: &str =
    "spec.template.metadata.annotations.\"kubectl.kubernetes.io/restartedAt\"";
/// Stands for that annotation.
pub const RESTART: &str = "restart";

/// Each is written as a rule's `field` is, and goes through a list without an index. For a patch, `old` is null.
pub fn changed_paths(old: &Value, new: &Value) -> Vec<String> {
    let mut paths = BTreeSet::new();
    compare(old, new, &mut String::new(), &mut paths);
    let has_more = paths.len() > MAX_PATHS;
    paths.into_iter().take(MAX_PATHS).chain(has_more.then(|| SHOWN_UNKNOWN.to_owned())).collect()
}

/// Whether `test` holds for the part of `object` at one of the `changed` paths. It walks the object once.
pub fn has_changed_part(object: &Value, changed: &[Text], test: fn(&Value) -> bool) -> bool {
    find_changed(object, &mut String::new(), &changed.iter().map(|it| &**it).collect(), test)
}

fn find_changed(
    value: &Value,
    path: &mut String,
    changed: &HashSet<&str>,
    test: fn(&Value) -> bool,
) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|it| find_changed(it, path, changed, test)),
        Value::Object(map) if path.len() <= MAX_PATH_BYTES => map.iter().any(|(key, it)| {
            let length = path.len();
            push_key(path, key);
            let is_found = if changed.contains(path.as_str()) {
                test(it)
            } else {
                find_changed(it, path, changed, test)
            };
            path.truncate(length);
            is_found
        }),
        _ => false,
    }
}

fn push_key(path: &mut String, key: &str) {
    let quote = if key.contains(['.', '[', '"']) { "\"" } else { "" };
    let dot = if path.is_empty() { "" } else { "." };
    path.extend([dot, quote, key, quote]);
}

fn compare(old: &Value, new: &Value, path: &mut String, paths: &mut BTreeSet<String>) {
    if BOOKKEEPING.contains(&path.as_str()) || paths.len() > MAX_PATHS {
        return;
    }
    if path.len() > MAX_PATH_BYTES {
        return paths.extend((old != new).then(|| SHOWN_UNKNOWN.to_owned()));
    }
    let both_are = |is: fn(&Value) -> bool| {
        [old, new].iter().all(|it| is(it) || it.is_null()) && (is(old) || is(new))
    };
    let mut has_parts = false;
    if both_are(Value::is_object) {
        let keys: BTreeSet<_> =
            [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
        for key in keys {
            let length = path.len();
            push_key(path, key);
            // In a patch, null removes the key.
            if old.is_null() && new.get(key) == Some(&Value::Null) && key != "creationTimestamp" {
                paths.insert(path.clone());
            }
            let [old, new] = [old, new].map(|it| it.get(key).unwrap_or(&Value::Null));
            compare(old, new, path, paths);
            path.truncate(length);
            has_parts = true;
        }
    } else if both_are(Value::is_array) {
        let [olds, news] = [old, new].map(|it| it.as_array().map(Vec::len));
        for at in 0..olds.max(news).unwrap_or(0) {
            let [old, new] = [old, new].map(|it| it.get(at).unwrap_or(&Value::Null));
            compare(old, new, path, paths);
        }
        // A list whose length has changed is named too.
        has_parts = olds == news;
    }
    if !has_parts && old != new {
        paths.insert(if path == RESTARTED_AT { RESTART.to_owned() } else { path.clone() });
    }
}
