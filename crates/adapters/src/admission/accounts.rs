//! Whether a call would run code as, or hand out a credential of, an account that is not the caller's.

use kuberein_decision::Account;
use serde_json::Value;

use super::call::{Call, text};
use super::review::Review;

pub fn acts_as_another(Call { review, object, old_object }: &Call<'_>, caller: &Account) -> bool {
    let Review { resource, sub_resource, .. } = review;
    let namespace = review.namespace();
    let Some(object) = object.as_ref().filter(|_| sub_resource != "status") else { return false };
    let is_another = |account: &str| (namespace, account) != (&*caller.namespace, &*caller.name);
    match (resource.group.as_str(), resource.resource.as_str()) {
        ("", "serviceaccounts") => sub_resource == "token" && is_another(&review.name),
        ("", "secrets") => {
            text(object, "/metadata/annotations/kubernetes.io~1service-account.name")
                .is_some_and(is_another)
        }
        _ => {
            let before = old_object.as_ref().map(pod_specs).unwrap_or_default();
            pod_specs(object).into_iter().filter(|spec| !before.contains(spec)).any(|spec| {
                let mut names = ["/serviceAccountName", "/serviceAccount"]
                    .into_iter()
                    .filter_map(|key| text(spec, key));
                is_another(names.find(|name| !name.is_empty()).unwrap_or("default"))
            })
        }
    }
}

/// Wherever they are, so that a custom resource's pods count too.
fn pod_specs(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(map) if map.get("containers").is_some_and(Value::is_array) => vec![value],
        Value::Object(map) => map.values().flat_map(pod_specs).collect(),
        Value::Array(items) => items.iter().flat_map(pod_specs).collect(),
        _ => Vec::new(),
    }
}
