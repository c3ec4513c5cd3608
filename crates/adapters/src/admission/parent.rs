//! A call on a subresource, read as what it does to the object itself. An eviction deletes a pod, and a
//! scale updates a workload.

use kuberein_engine::Unseen;
use serde_json::{Value, json};

use super::call::{AgentReview, set};

/// The chart lets the webhook read these, by group and resource.
const READABLE: [(&str, &str); 5] = [
    ("", "pods"),
    ("", "replicationcontrollers"),
    ("apps", "deployments"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
];

pub struct Parent {
    pub verb: &'static str,
    pub object: Value,
    pub unseen: Option<Unseen>,
}

/// Where the API server has the object that a call changes, if the review does not hold it.
pub fn parent_path(review: &AgentReview) -> Option<String> {
    let is_readable = READABLE.iter().any(|(group, resource)| review.is_about(group, resource));
    let is_name =
        |it: &str| it.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let (resource, namespace, name) = (&review.resource, review.namespace(), &review.name);
    let api = if resource.group.is_empty() { "api/v1" } else { "apis/apps/v1" };
    (matches!(&*review.sub_resource, "eviction" | "scale")
        && is_readable
        && is_name(namespace)
        && is_name(name))
    .then(|| format!("/{api}/namespaces/{namespace}/{}/{name}", resource.resource))
}

/// `sent` is the subresource's object, and `fetched` is what was at `parent_path`.
pub fn parent(review: &AgentReview, sent: &Value, fetched: Option<Value>) -> Option<Parent> {
    let unseen = fetched.is_none().then_some(Unseen::Object);
    let names = || json!({"metadata": {"name": review.name, "namespace": review.namespace()}});
    match (&*review.operation, &*review.sub_resource) {
        ("CREATE", "eviction") => {
            let mut object = fetched.unwrap_or_else(names);
            set(&mut object, &["deleteOptions"], delete_options(sent.get("deleteOptions")));
            Some(Parent { verb: "delete", object, unseen })
        }
        ("UPDATE", "scale") => {
            let mut object = fetched.unwrap_or_else(names);
            set(&mut object, &["spec", "replicas"], sent.pointer("/spec/replicas")?.clone());
            Some(Parent { verb: "update", object, unseen })
        }
        // The review of a subresource such as `ephemeralcontainers` holds the whole object.
        ("UPDATE", part) if !matches!(part, "" | "status") => {
            Some(Parent { verb: "update", object: sent.clone(), unseen: None })
        }
        _ => None,
    }
}

/// The options that change what a delete does. Always an object.
pub fn delete_options(options: Option<&Value>) -> Value {
    let mut options = options.and_then(Value::as_object).cloned().unwrap_or_default();
    options.retain(|key, _| {
        !["apiVersion", "kind", "dryRun", "preconditions"].contains(&key.as_str())
    });
    options.into()
}
