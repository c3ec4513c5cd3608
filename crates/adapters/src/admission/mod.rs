//! An agent's own call to the Kubernetes API.

mod accounts;
mod binding;
mod call;
mod parent;
mod review;

use kuberein_decision::{Account, Binding};
use kuberein_engine::{Kind, Reach};
use kuberein_readers::{CHANGED_PATHS, changed_paths};
use serde_json::{Value, json};

pub use call::AgentReview;
use call::{Call, remove, set, text};
pub use parent::parent_path;
pub use review::{MAX_REVIEW_BYTES, Review};

use crate::translation::{SideEffect, Translation, action};

const ADAPTER: &str = "k8s-admission/1";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// `fetched` is what the API server has at [`parent_path`], if that could be read.
pub fn translate(review: &AgentReview, caller: &Account, fetched: Option<Value>) -> Translation {
    let (verb, resource) = (review.operation.to_ascii_lowercase(), &review.resource.resource);
    let name = match review.sub_resource.as_str() {
        "" => format!("k8s.{verb}.{resource}"),
        part => format!("k8s.{verb}.{resource}/{part}"),
    };
    let target = |name: &str| format!("k8s:{}/{resource}/{name}", review.namespace());
    let call = match Call::parse(review) {
        Ok(call) => call,
        Err(why) => {
            let action = action(Kind::Custom, &name, target(&review.name), Value::Null);
            return Translation::unreadable(ADAPTER, action, why);
        }
    };
    let object = subject(&call);
    // Deleting a collection names each object only in the object itself.
    let own_name = Some(review.name.as_str()).filter(|name| !name.is_empty());
    let target = target(own_name.or_else(|| text(&object, "/metadata/name")).unwrap_or_default());
    let (changes, acts_as_another) =
        (changes(&call, &object), accounts::acts_as_another(&call, caller));
    let (bound, repeat) = binding::binding(&call, &name, &target, object.clone());
    let replaced_digest =
        changes.as_ref().filter(|it| !it.is_empty()).and_then(|_| binding::replaced_digest(&call));
    let parent = parent::parent(review, &object, fetched);

    let deletes = verb == "delete" || review.sub_resource == "eviction";
    let abridged = (verb == "delete").then(|| abridged(&object));
    let replaced = call.old_object.filter(|_| changes.is_some()).map(|old| params(review, old));
    let params = |review, object| {
        let mut params = params(review, object);
        if let Some(changes) = &changes {
            set(&mut params, &[CHANGED_PATHS], json!(changes));
        }
        params
    };
    let first = action(Kind::Custom, &name, target.clone(), params(review, object));
    let mut translation = Translation::new(
        ADAPTER,
        first,
        if deletes { SideEffect::Deletes } else { SideEffect::Writes },
    );
    translation.proposal.context.blast_radius_hints.scope = match resource.as_str() {
        "namespaces" | "customresourcedefinitions" if deletes => Reach::Account,
        _ if review.namespace().is_empty() => Reach::MultiResource,
        _ => Reach::SingleResource,
    };
    let group = Some(review.resource.group.as_str()).filter(|it| !it.is_empty()).unwrap_or("core");
    translation.tag(format!("k8s:group:{group}"));
    if acts_as_another {
        translation.tag("k8s:other-account");
    }
    if let Some(parent) = parent {
        let name = format!("k8s.{}.{resource}", parent.verb);
        let action = action(Kind::Custom, &name, target, params(review, parent.object));
        translation.also_read_as(ADAPTER, action, parent.unseen);
    }
    let adapted = &mut translation.adapted;
    (adapted.replaced_digest, adapted.has_stored_numbers) = (replaced_digest, true);
    (adapted.binding, adapted.repeat, adapted.abridged_params, adapted.replaced) =
        (Binding::Value(bound), repeat, abridged, replaced);
    translation
}

/// The new object, or the old one for a delete, with what the API server leaves out or keeps apart.
fn subject(Call { review, object, old_object }: &Call<'_>) -> Value {
    let mut subject = object.as_ref().or(old_object.as_ref()).cloned().unwrap_or_else(|| json!({}));
    if review.operation == "DELETE" {
        set(&mut subject, &["deleteOptions"], parent::delete_options(Some(&review.options)));
    }
    with_replicas(review, subject)
}

/// The API server leaves `replicas` out of a Scale when it is 0.
fn with_replicas(review: &AgentReview, mut object: Value) -> Value {
    if review.sub_resource == "scale" && object.pointer("/spec/replicas").is_none() {
        set(&mut object, &["spec", "replicas"], 0.into());
    }
    object
}

/// The paths that an update alters. The parameters hold only the new object, so rules can't work them out.
fn changes(Call { review, old_object, .. }: &Call<'_>, new: &Value) -> Option<Vec<String>> {
    let old = old_object.as_ref().filter(|_| review.operation == "UPDATE")?;
    Some(match review.sub_resource.as_str() {
        "scale" => changed_paths(&with_replicas(review, old.clone()), new),
        _ => changed_paths(old, new),
    })
}

/// An object as rules see it.
fn params(review: &AgentReview, mut object: Value) -> Value {
    remove(&mut object, "/metadata", &["managedFields"]);
    if review.is_about("", "secrets") {
        remove(&mut object, "", &["data", "stringData"]);
        remove(&mut object, "/metadata/annotations", &[LAST_APPLIED]);
    }
    // Rules on shell commands read one line, and exec has a list.
    if let Some(words) =
        object.get("command").and_then(Value::as_array).filter(|_| review.operation == "CONNECT")
    {
        let words: Vec<_> = words.iter().filter_map(Value::as_str).map(shell_word).collect();
        set(&mut object, &["cmd"], words.join(" ").into());
    }
    object
}

/// What identifies an object that is being deleted. Its content is not the agent's doing.
fn abridged(object: &Value) -> Value {
    let part = |pointer| object.pointer(pointer);
    json!({
        "apiVersion": part("/apiVersion"),
        "kind": part("/kind"),
        "metadata": {"name": part("/metadata/name"), "uid": part("/metadata/uid"), "labels": part("/metadata/labels")},
        "deleteOptions": part("/deleteOptions"),
        "…": "the rest of the object is too long to show",
    })
}

fn shell_word(word: &str) -> String {
    if word.contains(char::is_whitespace) { format!("'{word}'") } else { word.to_owned() }
}
