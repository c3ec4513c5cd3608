//! What a Namespace's labels mean.

use std::collections::BTreeMap;

use crate::vocabulary::Environment;

pub const ENVIRONMENT_LABEL: &str = "kuberein.io/environment";
/// The API server puts this label on every Namespace.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub type Labels = BTreeMap<String, String>;

/// `prod` if the label is missing or is not an environment.
pub fn environment_of(labels: &Labels) -> Environment {
    labels.get(ENVIRONMENT_LABEL).and_then(|it| Environment::from_word(it)).unwrap_or_default()
}

/// `None` if the labels are only a few that somebody listed, and so tell nothing of it.
pub fn known_environment(labels: &Labels) -> Option<Environment> {
    let is_known = labels.contains_key(NAME_LABEL) || labels.contains_key(ENVIRONMENT_LABEL);
    is_known.then(|| environment_of(labels))
}
