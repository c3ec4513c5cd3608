//! A Kubernetes object without what the API server makes up afresh, so that a retried call matches its approval.

use kuberein_decision::Repeat;
use kuberein_engine::json::sha256_hex;
use serde_json::{Value, json};

use super::call::{AgentReview, Call, remove, set, text};

/// What the API server draws the five characters of a generated name from.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";
const TOKEN_VOLUME: &str = "kube-api-access-";
/// A controller raises these annotations after each change to a workload's pods.
const ROLLOUT_COUNTERS: [(&str, &str); 2] = [
    ("deployments", "deployment.kubernetes.io/revision"),
    ("daemonsets", "deprecated.daemonset.template.generation"),
];
const RESTARTED_AT: &str = "/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt";

/// What an approval of the call is bound to, and whether the API server may ask about the call again.
pub fn binding(call: &Call<'_>, name: &str, target: &str, mut object: Value) -> (Value, Repeat) {
    let (review, old) = (call.review, call.old_object.as_ref());
    if review.operation == "CREATE" {
        return (of_created(review, name, target, object), Repeat::Never);
    }
    let generation = |object: &Value| object.pointer("/metadata/generation").cloned();
    let is_new_generation = generation(&object) != old.and_then(generation);
    remove_bookkeeping(review, &mut object);
    // `kubectl rollout restart` writes the time, so an approval is of a restart at any time.
    let restarted = text(&object, RESTARTED_AT).filter(|it| it.parse::<jiff::Timestamp>().is_ok());
    let is_restart =
        restarted.is_some() && restarted != old.and_then(|old| text(old, RESTARTED_AT));
    if let Some(time) = object.pointer_mut(RESTARTED_AT).filter(|_| is_restart) {
        *time = json!({"restart": true});
    }
    let binding = json!([name, target, object]);
    let key = |before: Value| sha256_hex(&json!([binding, before]).to_string());
    let repeat = match (review.operation.as_str(), old) {
        // The API server asks twice about deleting a pod. One object can only be deleted once.
        ("DELETE", _) => Repeat::Retry(key(Value::Null)),
        // It asks again after a write conflict. If the old object is the same, the first try changed nothing.
        ("UPDATE", Some(old)) => {
            let (generation, mut old) = (generation(old), old.clone());
            remove_bookkeeping(review, &mut old);
            let key = key(json!([generation, old]));
            // With no new generation, the object may also have been changed back in between.
            if is_new_generation { Repeat::Retry(key) } else { Repeat::RetryOrRecurrence(key) }
        }
        _ => Repeat::Never,
    };
    (binding, repeat)
}

/// Identifies the object that an update replaces. Each restart leaves a new time in it, which is no change by somebody else.
pub fn replaced_digest(Call { review, old_object, .. }: &Call<'_>) -> Option<String> {
    let mut old = old_object.clone()?;
    remove_bookkeeping(review, &mut old);
    set(
        &mut old,
        &["spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"],
        Value::Null,
    );
    Some(sha256_hex(&old.to_string()))
}

fn remove_bookkeeping(review: &AgentReview, object: &mut Value) {
    let metadata = [
        "managedFields",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
    ];
    remove(object, "/metadata", &metadata);
    for (_, key) in
        ROLLOUT_COUNTERS.iter().filter(|(resource, _)| review.is_about("apps", resource))
    {
        let count = object.pointer("/metadata/annotations").and_then(|it| it.get(key)?.as_str());
        if count.is_some_and(|it| it.parse::<u64>().is_ok()) {
            remove(object, "/metadata/annotations", &[key]);
        }
    }
    if review.sub_resource != "status" {
        remove(object, "", &["status"]);
    }
}

fn of_created(review: &AgentReview, name: &str, target: &str, mut object: Value) -> Value {
    // They name what the client sent, and not what was allocated to it.
    let sent = object.pointer("/metadata/managedFields").map(Value::to_string).unwrap_or_default();
    remove_bookkeeping(review, &mut object);
    if review.is_about("", "services") {
        let allocated = ["clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"];
        let allocated: Vec<_> =
            allocated.into_iter().filter(|key| !sent.contains(&format!("\"f:{key}\""))).collect();
        remove(&mut object, "/spec", &allocated);
        let ports = object.pointer_mut("/spec/ports").and_then(Value::as_array_mut);
        ports.into_iter().flatten().for_each(|port| remove(port, "", &allocated));
    }
    let volumes = object.pointer("/spec/volumes").and_then(Value::as_array).into_iter().flatten();
    let volume =
        volumes.filter_map(|it| text(it, "/name")).rfind(|name| is_generated(name, TOKEN_VOLUME));
    let generated = text(&object, "/metadata/name").filter(|name| {
        text(&object, "/metadata/generateName").is_some_and(|stem| is_generated(name, stem))
    });
    let target = generated.and_then(|name| target.strip_suffix(name)).unwrap_or(target);
    let uid = text(&object, "/metadata/uid").filter(|_| review.sub_resource.is_empty());
    let made_up: Vec<String> = [uid, generated].into_iter().flatten().map(str::to_owned).collect();
    let volume: Vec<String> = volume.map(str::to_owned).into_iter().collect();
    // A Job has its uid and name in its labels and selector too.
    for place in ["/metadata", "/spec/selector", "/spec/template/metadata"] {
        if let Some(part) = object.pointer_mut(place) {
            blank(part, &made_up, &|_| true);
        }
    }
    blank(&mut object, &volume, &|key| key == "name");
    json!([name, target, object])
}

fn is_generated(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem)
        .is_some_and(|rest| rest.len() == 5 && rest.chars().all(|c| GENERATED.contains(c)))
}

fn blank(value: &mut Value, made_up: &[String], is_place: &dyn Fn(&str) -> bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, made_up, is_place)),
        Value::Object(map) => {
            map.retain(|key, item| !(is_place(key) && made_up.iter().any(|text| item == text)));
            map.values_mut().for_each(|item| blank(item, made_up, is_place));
        }
        _ => {}
    }
}
