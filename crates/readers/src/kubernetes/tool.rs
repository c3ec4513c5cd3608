//! The tools of Kubernetes MCP servers. Each names its verb and its arguments a little differently.

use serde_json::Value;

use super::changes::RESTART;
use super::helm::{helm_verb, read_release};
use super::kinds::{Type, group_of, plural_name};
use super::manifest::{
    self, add, describe, describe_patch, read_manifests, read_object, whole_number,
};
use crate::collector::Collector;
use crate::limits::Result;
use crate::lists::{Resource, Verb};
use crate::tool::Tool;
use crate::word::Word;

const SIGNS: [&str; 9] =
    ["k8s", "kube", "kubernetes", "kubectl", "helm", "eks", "gke", "aks", "openshift"];
const KIND_KEYS: [&str; 5] = ["kind", "resource_type", "resource_kind", "resource", "type"];
const MANIFEST_KEYS: [&str; 11] = [
    "manifest",
    "manifests",
    "resource",
    "yaml",
    "yaml_content",
    "manifest_yaml",
    "resource_yaml",
    "body",
    "object",
    "definition",
    "content",
];
/// Only Kubernetes has these, so a tool's name with one needs no other sign.
const TELLING_TYPES: [&str; 6] =
    ["namespaces", "pods", "deployments", "statefulsets", "daemonsets", "configmaps"];

pub fn read_tool(tool: &Tool<'_>, found: &mut Collector) -> Result {
    let namespace = tool.text(&["namespace", "ns"]).filter(|it| !it.is_empty());
    let namespace = if tool.value(&["all_namespaces"]) == Some(&Value::Bool(true)) {
        Some("*")
    } else {
        namespace
    };
    let api_version = tool.text(&["api_version"]);
    let has_sign = tool.mentions(&SIGNS)
        || tool.text(&["operation"]).is_some_and(|it| ["drain", "cordon"].contains(&it))
            && tool.is_named(&["node"])
        || api_version.is_some() && tool.text(&["kind"]).is_some();
    let is_manifest = |value: &&Value| match value {
        Value::String(text) => text.contains("apiVersion") && text.contains("kind"),
        other => other.get(0).unwrap_or(other).get("apiVersion").is_some(),
    };
    let may_apply = has_sign
        || tool
            .words
            .iter()
            .any(|it| ["apply", "resource", "resources", "manifest"].contains(&it.as_str()));
    let is_whole_object = tool.params.get("metadata").is_some() && api_version.is_some();
    let manifest = may_apply
        .then(|| tool.values(&MANIFEST_KEYS).find(is_manifest))
        .flatten()
        .or(is_whole_object.then_some(tool.params));
    let stated = tool
        .values(&KIND_KEYS)
        .filter_map(Value::as_str)
        .find(|it| it.len() < 100 && !it.contains([' ', ':']));
    let stated = stated.filter(|it| {
        has_sign
            || Type::known(&it.to_ascii_lowercase())
                .is_some_and(|it| namespace.is_some() || TELLING_TYPES.contains(&&*it.plural))
    });
    let in_name = || {
        type_in_name(&tool.words)
            .filter(|it| has_sign || namespace.is_some() || TELLING_TYPES.contains(&&*it.plural))
    };
    let kind = stated
        .map(|it| Type::named(it.split('/').next().unwrap_or(it), api_version.map(group_of)))
        .or_else(|| may_name_a_type(tool, has_sign, namespace).then(in_name).flatten());
    if !has_sign && manifest.is_none() && kind.is_none() {
        return Ok(());
    }

    let said = tool
        .values(&["sub_command", "subcommand", "operation", "action", "verb", "command"])
        .filter_map(Value::as_str);
    let words: Vec<_> =
        said.map(str::to_ascii_lowercase).chain(tool.words.iter().cloned()).collect();
    let name = tool.text(&["name", "resource_name", "release_name", "release"]);
    let by_type = kind.as_ref().filter(|_| name.is_none()).map(|it| names_under_type(tool, it));
    let mut other_names = by_type.unwrap_or_default();
    let name =
        stated.and_then(|it| Some(it.split_once('/')?.1)).or(name).or_else(|| other_names.pop());
    other_names.retain(|it| Some(*it) != name);
    if tool.words.iter().any(|it| it == "helm") {
        return words
            .iter()
            .find_map(|it| helm_verb(it))
            .map_or(Ok(()), |verb| read_release(verb, namespace, name, found));
    }
    let has = |wanted: &[&str]| words.iter().any(|it| wanted.contains(&it.as_str()));
    let verbs = match words.iter().find_map(|it| verbs(it)) {
        Some([Verb::Create]) if has(&["update"]) => &[Verb::Create, Verb::Update],
        Some(verbs) => verbs,
        None if kind.is_none() && manifest.is_none() => return Ok(()),
        None => &[Verb::Get, Verb::Create, Verb::Update, Verb::Delete],
    };
    match manifest {
        Some(Value::String(text)) => {
            return read_manifests(&Word::of_input(text), verbs, namespace, found);
        }
        Some(object) => return read_object(object, verbs, namespace, found),
        // Its command line, if it has one, says more.
        None if kind.is_none()
            && (verbs == [Verb::Get]
                || tool.text(&["command", "cmd"]).is_some_and(|it| it.contains(' '))
                    && verbs != [Verb::Connect]) =>
        {
            return Ok(());
        }
        None => {}
    }
    let implied = if has(&["exec", "logs", "log", "attach", "run"]) {
        "pods"
    } else if has(&["drain", "cordon", "uncordon"]) {
        "nodes"
    } else if has(&["scale", "restart"]) {
        "deployments"
    } else {
        ""
    };
    let kind = kind.unwrap_or_else(|| Type::named(implied, None));
    let replicas = tool
        .value(&["replicas", "scale", "replica_count", "desired_replicas", "count"])
        .map(|it| whole_number(it).or_else(|| it.as_str()?.trim().parse().ok()));
    let patch = match tool.value(&["patch", "patch_data", "body", "spec"]) {
        Some(Value::String(text)) => manifest::parse(text, found)?.and_then(|mut it| it.pop()),
        other => other.cloned(),
    };
    // Given no number, a `scale` tool only reports the present one.
    let has_number = replicas.is_some()
        || tool.params.as_object().is_some_and(|it| it.values().any(Value::is_number));
    for verb in verbs {
        let verb =
            if has(&["scale"]) && !has_number && patch.is_none() && !has(&["down", "up", "zero"]) {
                Verb::Get
            } else {
                *verb
            };
        let mut resource = kind.resource(
            verb,
            namespace,
            name.or(matches!(verb, Verb::Get | Verb::Delete).then_some("*")),
        );
        resource.subresource = [
            ("exec", "exec"),
            ("attach", "attach"),
            ("scale", "scale"),
            ("logs", "log"),
            ("log", "log"),
            ("evict", "eviction"),
        ]
        .into_iter()
        .find(|(word, _)| has(&[word]))
        .map(|(_, it)| it.into());
        let is_summary = has(&["list", "describe"])
            || tool.text(&["output"]).is_some_and(|it| matches!(it, "name" | "wide"));
        resource.shows_content = verb == Verb::Get && !is_summary;
        match (verb, &patch) {
            (Verb::Update, _) if has(&["restart"]) => resource.changed.push(RESTART.into()),
            (Verb::Update, _) if has(&["scale"]) => resource.changed.push("spec.replicas".into()),
            (Verb::Update, Some(patch)) => describe_patch(&mut resource, patch),
            (_, Some(object)) => describe(&mut resource, object),
            _ => {}
        }
        resource.replicas = replicas.flatten().or(resource.replicas);
        for name in &other_names {
            add(Resource { name: (*name).into(), ..resource.clone() }, found)?;
        }
        add(resource, found)?;
    }
    Ok(())
}

/// The arguments that are named after the type, such as `config_map_name` or `pvc`. Which of several the tool reads can't be told.
fn names_under_type<'a>(tool: &Tool<'a>, kind: &Type) -> Vec<&'a str> {
    let is_type = |stem: &str| stem != &*kind.plural && plural_name(stem) == kind.plural;
    let named = tool.texts().filter(|(key, _)| {
        let stem = key.strip_suffix("_name").unwrap_or(key);
        is_type(stem) || is_type(&stem.replace('_', ""))
    });
    named.map(|(_, name)| name).collect()
}

/// Hosting services have deployments too, and their tools take no namespace.
fn may_name_a_type(tool: &Tool<'_>, has_sign: bool, namespace: Option<&str>) -> bool {
    has_sign
        || namespace.is_some()
        || !tool.words.iter().any(|it| it.starts_with("deployment"))
        || tool.words.iter().any(|it| it == "delete")
}

/// The longest run of words that names a type, as in `delete_config_map`. The last is not the one in `pods_list_in_namespace`.
fn type_in_name(words: &[String]) -> Option<Type> {
    let from = |start: usize| {
        (1..=3).rev().find_map(|length| {
            Type::known(&words.get(start..start + length)?.concat())
                .filter(|_| length > 1 || words.get(start).is_some_and(|it| it.len() > 2))
        })
    };
    (0..words.len().min(8)).find_map(from)
}

fn verbs(word: &str) -> Option<&'static [Verb]> {
    Some(match word {
        "delete" | "remove" | "destroy" | "evict" | "cleanup" => &[Verb::Delete],
        "apply" | "upsert" => &[Verb::Create, Verb::Update],
        "create" | "run" | "expose" => &[Verb::Create],
        "update" | "patch" | "replace" | "edit" | "scale" | "restart" | "label" | "annotate"
        | "set" | "undo" | "pause" | "resume" | "cordon" | "uncordon" | "taint" => &[Verb::Update],
        "drain" => &[Verb::Update, Verb::Delete],
        "exec" | "attach" | "forward" => &[Verb::Connect],
        "get" | "list" | "read" | "describe" | "logs" | "log" | "top" | "status" | "history"
        | "watch" | "explain" | "search" | "stats" | "show" | "check" => &[Verb::Get],
        _ => return None,
    })
}
