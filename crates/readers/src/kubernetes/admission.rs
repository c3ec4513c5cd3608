//! An action in the shape that admission gives it: `k8s.VERB.RESOURCE`, on `k8s:NAMESPACE/RESOURCE/NAME`.

use serde_json::Value;

use super::kinds::{CONNECTIONS, Type, group_of};
use super::manifest::describe;
use crate::collector::Collector;
use crate::limits::Result;
use crate::lists::{Resource, Verb};
use crate::word::SHOWN_UNKNOWN;

/// The parameter in which admission lists what an update alters.
pub const CHANGED_PATHS: &str = "changedPaths";

/// Returns what it has listed, or `None` if the action does not have that shape.
pub fn read_admission(
    name: &str,
    target: &str,
    tags: &[String],
    object: &Value,
    found: &mut Collector,
) -> Result<Option<Resource>> {
    let Some((verb, resource)) = name.strip_prefix("k8s.").and_then(|it| it.split_once('.')) else {
        return Ok(None);
    };
    let (plural, subresource) =
        resource.split_once('/').map_or((resource, None), |(plural, part)| (plural, Some(part)));
    let verb = match (verb, subresource) {
        ("create", Some("eviction")) | ("delete" | "deletecollection", _) => Verb::Delete,
        ("connect", _) => Verb::Connect,
        (_, Some(part)) if CONNECTIONS.contains(&part) => Verb::Connect,
        ("create", _) => Verb::Create,
        ("update" | "patch", _) => Verb::Update,
        ("get" | "list" | "watch", _) => Verb::Get,
        _ => return Ok(None),
    };
    let tagged = tags
        .iter()
        .find_map(|it| it.strip_prefix("k8s:group:"))
        .map(|it| if it == "core" { "" } else { it });
    let of_object = object
        .get("apiVersion")
        .and_then(Value::as_str)
        .filter(|_| subresource.is_none())
        .map(group_of);
    let mut place = target.strip_prefix("k8s:").into_iter().flat_map(|it| it.splitn(3, '/'));
    let (namespace, name) = (place.next(), place.nth(1).filter(|it| !it.is_empty()));
    let kind = Type::named(plural, tagged.or(of_object));
    let is_namespaced = namespace.map_or(kind.is_namespaced, |it| !it.is_empty());
    let mut resource =
        Type { plural: plural.into(), is_namespaced, ..kind }.resource(verb, namespace, name);
    resource.subresource = subresource.map(Into::into);
    resource.shows_content = verb == Verb::Get;
    describe(&mut resource, object);
    if subresource == Some("scale") && verb == Verb::Update {
        resource.replicas = resource.replicas.or(Some(0));
    }
    if verb == Verb::Update {
        resource.changed = match object.get(CHANGED_PATHS).and_then(Value::as_array) {
            Some(paths) => {
                paths.iter().map(|it| it.as_str().unwrap_or(SHOWN_UNKNOWN).into()).collect()
            }
            None => vec![
                if subresource == Some("scale") { "spec.replicas" } else { SHOWN_UNKNOWN }.into(),
            ],
        };
    }
    found.add_resource(resource.clone()).map(|()| Some(resource))
}
