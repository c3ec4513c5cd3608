//! What a Kubernetes update changes, line by line.

use std::time::Duration;

use kuberein_readers::CHANGED_PATHS;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 4;
/// After this long it settles for a longer diff, which is still right.
const PATIENCE: Duration = Duration::from_millis(200);
/// These change on every write.
const BOOKKEEPING: [(&str, &str); 3] = [
    ("/metadata", "generation"),
    ("/metadata", "resourceVersion"),
    ("/metadata/annotations", "kubectl.kubernetes.io/last-applied-configuration"),
];

pub struct Diff {
    /// Found before masking, so it also has the changes that the lines can't show.
    pub paths: Vec<String>,
    pub has_more_paths: bool,
    pub hunks: Vec<Vec<Line>>,
}

pub struct Line {
    /// `same`, `removed` or `added`.
    pub class: &'static str,
    pub text: String,
}

impl Diff {
    pub fn of(
        mut old: Value,
        mut new: Value,
        as_text: fn(&Value) -> Option<String>,
    ) -> Option<Self> {
        let mut paths: Vec<String> =
            serde_json::from_value(new.as_object_mut()?.remove(CHANGED_PATHS)?).ok()?;
        let has_more_paths = paths.iter().any(|it| it == "?");
        paths.retain(|it| it != "?");
        for object in [&mut old, &mut new] {
            for (pointer, key) in BOOKKEEPING {
                object.pointer_mut(pointer).and_then(Value::as_object_mut).map(|it| it.remove(key));
            }
        }
        let (old, new) = (as_text(&old)?, as_text(&new)?);
        let [old, new] = [&old, &new].map(|it| it.split('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
        let line = |change: similar::Change<&str>| Line {
            class: match change.tag() {
                ChangeTag::Equal => "same",
                ChangeTag::Delete => "removed",
                ChangeTag::Insert => "added",
            },
            text: change.value().to_owned(),
        };
        let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter();
        let hunks = hunks
            .map(|steps| steps.iter().flat_map(|it| diff.iter_changes(it)).map(line).collect());
        Some(Self { paths, has_more_paths, hunks: hunks.collect() })
    }
}
