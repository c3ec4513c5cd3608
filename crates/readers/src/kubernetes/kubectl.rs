//! `kubectl` and `oc`.

use serde_json::Value;

use super::api_path::read_api_path;
use super::changes::RESTART;
use super::kinds::{ALL, Type};
use super::manifest::{self, add, describe_patch, has_privileged_container, read_manifests};
use crate::collector::Collector;
use crate::limits::Result;
use crate::lists::{Resource, Text, Verb};
use crate::programs::Arguments;
use crate::word::{SHOWN_UNKNOWN, Word};

/// What a subcommand does to each object that it names.
#[derive(Default)]
struct Effect<'a> {
    verbs: &'static [Verb],
    /// The type, where the command line gives only a name.
    implied: Option<&'static str>,
    subresource: Option<&'static str>,
    changed: Option<&'static str>,
    operands: &'a [&'a Word],
}

/// `manifests` has the text of each `-f`.
pub fn read_kubectl(
    arguments: &Arguments<'_>,
    manifests: &[Word],
    found: &mut Collector,
) -> Result {
    let (effect, namespace) = (effect(arguments), namespace(arguments));
    let namespace = namespace.as_deref();
    for (path, verb) in arguments.values_of(&["--raw"]).zip(effect.verbs) {
        read_api_path(*verb, &path.text, found)?;
    }
    let listed = found.lists.resources.len();
    for text in manifests {
        read_manifests(text, effect.verbs, namespace, found)?;
    }
    let subcommand = operands(arguments).first().map_or("", |it| &it.text);
    if subcommand == "apply" && arguments.has_flag(&["--prune"]) {
        add(Type::unknown().resource(Verb::Delete, namespace, None), found)?;
    }
    let patch = arguments
        .values_of(&["-p", "--patch", "--overrides"])
        .next_back()
        .filter(|_| matches!(subcommand, "patch" | "run" | "expose"));
    let parsed = patch
        .map(|it| manifest::parse(&it.text, found))
        .transpose()?
        .flatten()
        .and_then(|mut it| it.pop());
    let subresource = effect.subresource.map(Text::from).or_else(|| {
        arguments.values_of(&["--subresource"]).next_back().map(Word::known_or_unknown)
    });
    for (kind, name) in objects(&effect) {
        for verb in effect.verbs {
            found.budget.spend(patch.map_or(0, |it| it.text.len()))?;
            let mut resource = kind.resource(*verb, namespace, Some(&name));
            resource.subresource.clone_from(&subresource);
            resource
                .changed
                .extend(effect.changed.filter(|_| *verb == Verb::Update).map(Text::from));
            match (&parsed, verb) {
                (Some(patch), Verb::Update) => describe_patch(&mut resource, patch),
                (overrides, _) => {
                    resource.privileged =
                        overrides.as_ref().is_some_and(|it: &Value| has_privileged_container(it))
                }
            }
            if patch.is_some_and(|it| !it.is_certain) && *verb == Verb::Update {
                resource.changed.push(SHOWN_UNKNOWN.into());
            }
            add(resource, found)?;
        }
    }
    describe_flags(found.lists.resources.get_mut(listed..).unwrap_or_default(), arguments);
    if subcommand == "drain" {
        let pods = Type::named("pods", None).resource(Verb::Delete, Some("*"), Some("*"));
        add(Resource { subresource: Some("eviction".into()), ..pods }, found)?;
    }
    Ok(())
}

/// `None` if it is left to the kubeconfig.
pub fn namespace(arguments: &Arguments<'_>) -> Option<Text> {
    let given =
        || arguments.values_of(&["-n", "--namespace"]).next_back().map(Word::known_or_unknown);
    arguments.has_flag(&["-A", "--all-namespaces"]).then(|| "*".into()).or_else(given)
}

/// `oc adm drain` is `kubectl drain`.
fn operands<'a>(arguments: &'a Arguments<'_>) -> &'a [&'a Word] {
    match arguments.operands.as_slice() {
        [first, rest @ ..] if &*first.text == "adm" => rest,
        all => all,
    }
}

fn effect<'a>(arguments: &'a Arguments<'_>) -> Effect<'a> {
    let operands = operands(arguments);
    let word = |at: usize| operands.get(at).map_or("", |it| &*it.text);
    let from = |at: usize| operands.get(at..).unwrap_or_default();
    let only = |at: usize| operands.get(at..=at).unwrap_or_default();
    let on = |verbs, at| Effect { verbs, operands: from(at), ..Effect::default() };
    let update = |changed, at| Effect { changed: Some(changed), ..on(&[Verb::Update], at) };
    let named = |implied, verbs, subresource, at| Effect {
        implied: Some(implied),
        subresource,
        operands: only(at),
        ..on(verbs, at)
    };
    let on_nodes = |changed| Effect { implied: Some("nodes"), ..update(changed, 1) };
    match (word(0), word(1)) {
        ("get" | "describe" | "wait" | "top" | "extract", _) => on(&[Verb::Get], 1),
        ("diff", _) => on(&[Verb::Get], usize::MAX),
        ("logs", _) => named("pods", &[Verb::Get], Some("log"), 1),
        ("delete", _) => on(&[Verb::Delete], 1),
        ("apply", _) | ("auth", "reconcile") => on(&[Verb::Create, Verb::Update], usize::MAX),
        ("replace", _) if arguments.has_flag(&["--force"]) => on(&[Verb::Delete, Verb::Create], 1),
        ("replace" | "edit" | "patch", _) => on(&[Verb::Update], 1),
        ("create", "token") => named("serviceaccounts", &[Verb::Create], Some("token"), 2),
        ("create", "secret") => named("secrets", &[Verb::Create], None, 3),
        ("create", "service" | "svc") => named("services", &[Verb::Create], None, 3),
        ("create", _) => on(&[Verb::Create], 1),
        ("run", _) => named("pods", &[Verb::Create], None, 1),
        ("expose", _) => named("services", &[Verb::Create], None, usize::MAX),
        ("autoscale", _) => named("horizontalpodautoscalers", &[Verb::Create], None, usize::MAX),
        ("label", _) => update("metadata.labels", 1),
        ("annotate", _) => update("metadata.annotations", 1),
        ("scale", _) => Effect { subresource: Some("scale"), ..update("spec.replicas", 1) },
        ("set", "image") => update("spec.template.spec.containers.image", 2),
        ("set", "env") if arguments.has_flag(&["--list"]) => on(&[Verb::Get], 2),
        ("set", "env") => update("spec.template.spec.containers.env", 2),
        ("set", "resources") => update("spec.template.spec.containers.resources", 2),
        ("set", _) => on(&[Verb::Update], 2),
        ("rollout", "restart") => update(RESTART, 2),
        ("rollout", "pause" | "resume") => update("spec.paused", 2),
        ("rollout", "undo") => update("spec.template", 2),
        ("rollout", _) => on(&[Verb::Get], 2),
        ("cordon" | "uncordon" | "drain", _) => on_nodes("spec.unschedulable"),
        ("taint", _) => update("spec.taints", 1),
        ("certificate", _) => {
            named("certificatesigningrequests", &[Verb::Update], Some("approval"), 2)
        }
        ("exec" | "rsh", _) => named("pods", &[Verb::Connect], Some("exec"), 1),
        ("cp", _) => named("pods", &[Verb::Connect], Some("exec"), usize::MAX),
        ("attach", _) => named("pods", &[Verb::Connect], Some("attach"), 1),
        ("port-forward", _) => named("pods", &[Verb::Connect], Some("portforward"), 1),
        ("debug", node) if node.starts_with("no") && node.contains('/') => {
            named("pods", &[Verb::Create], None, usize::MAX)
        }
        ("debug", _) => named("pods", &[Verb::Update], Some("ephemeralcontainers"), 1),
        (
            "" | "auth" | "config" | "version" | "explain" | "api-resources" | "api-versions"
            | "cluster-info" | "completion" | "kustomize" | "events" | "plugin" | "help"
            | "options",
            _,
        ) => Effect::default(),
        // A plugin, a proxy, or a subcommand that is not known, could do anything.
        _ => named("", &[Verb::Connect], None, usize::MAX),
    }
}

/// From `deploy,svc a b` or `deploy/a svc/b`. With no name it is all of them.
fn objects(effect: &Effect<'_>) -> Vec<(Type, Text)> {
    // Labels, taints and images follow the names.
    let is_a_change = |word: &&&Word| {
        word.text.contains('=') || word.text.ends_with('-') || word.text.contains(":No")
    };
    let operands: Vec<_> = effect.operands.iter().filter(|it| !is_a_change(it)).collect();
    let unless_in_doubt =
        |word: &Word, text: &str| Text::from(if word.is_certain { text } else { "\0" });
    let mut objects = Vec::new();
    let (types, names) = match (effect.implied, operands.split_first()) {
        (Some(implied), None) => {
            return vec![(
                Type::named(implied, None),
                if effect.changed.is_some() { "*" } else { SHOWN_UNKNOWN }.into(),
            )];
        }
        (_, None) => return objects,
        (Some(implied), _) => (implied, operands.as_slice()),
        (None, Some((first, _))) if first.text.contains('/') => ("", operands.as_slice()),
        (None, Some((first, names))) => {
            objects.extend((!first.is_certain).then(|| (Type::unknown(), SHOWN_UNKNOWN.into())));
            (&*first.text, names)
        }
    };
    let types = || {
        types
            .split(',')
            .take(64)
            .flat_map(|it| if it == "all" { ALL.to_vec() } else { vec![it] })
            .flat_map(types_named)
    };
    if names.is_empty() {
        objects.extend(types().map(|kind| (kind, "*".into())));
    }
    for word in names {
        match word.text.split_once('/') {
            // `kubectl exec deploy/web` picks one of its pods.
            Some(_) if effect.verbs == [Verb::Connect] && !word.text.starts_with("po") => {
                objects.extend(types().map(|kind| (kind, SHOWN_UNKNOWN.into())))
            }
            Some((kind, name)) => {
                objects.extend(types_named(kind).map(|kind| (kind, unless_in_doubt(word, name))))
            }
            None => objects.extend(types().map(|kind| (kind, unless_in_doubt(word, &word.text)))),
        }
        // The list's own limit then refuses it.
        if objects.len() > crate::limits::MAX_ELEMENTS {
            break;
        }
    }
    objects
}

/// A short name that is not built in, such as `cert`, could stand for any custom resource.
fn types_named(name: &str) -> impl Iterator<Item = Type> + use<> {
    const MAX_SHORT_NAME_BYTES: usize = 4;
    let may_be_short = (1..=MAX_SHORT_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|it| it.is_ascii_lowercase())
        && Type::known(name).is_none();
    [Type::named(name, None)].into_iter().chain(may_be_short.then(Type::unknown))
}

fn describe_flags(resources: &mut [Resource], arguments: &Arguments<'_>) {
    let last = |names| arguments.values_of(names).next_back();
    let has_selector = last(&["-l", "--selector", "--field-selector"]).is_some();
    let replicas = last(&["--replicas"]).map(|it| it.text.parse().ok().filter(|_| it.is_certain));
    let subcommand = arguments.operands.first().map_or("", |it| &it.text);
    let is_privileged = arguments.has_flag(&["--privileged"])
        || last(&["--profile"]).is_some_and(|it| &*it.text == "sysadmin");
    let shows_content = subcommand == "extract"
        || arguments.has_flag(&["--template"])
        || last(&["-o", "--output"]).is_some_and(|it| !matches!(&*it.text, "name" | "wide"));
    for resource in resources {
        if &*resource.name == "*" && has_selector {
            resource.name = SHOWN_UNKNOWN.into();
        }
        if matches!(resource.verb, Verb::Create | Verb::Update) {
            resource.replicas = replicas.unwrap_or(resource.replicas);
            // Debugging creates a pod only for a node, and that one has the node's files.
            resource.privileged |=
                is_privileged || subcommand == "debug" && resource.verb == Verb::Create;
        }
        resource.shows_content = resource.verb == Verb::Get && shows_content;
    }
}
