//! The names of Kubernetes' resource types.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::lists::{Resource, Text, Verb};
use crate::word::{SHOWN_UNKNOWN, UNKNOWN};

/// By group: each type's plural and its short names. A `!` marks one that is in no namespace.
const TYPES: [(&str, &str); 14] = [
    (
        "",
        "!namespaces ns, !nodes no, !persistentvolumes pv, pods po, services svc, configmaps cm, secrets, \
          serviceaccounts sa, persistentvolumeclaims pvc, endpoints ep, events ev, replicationcontrollers rc, \
          resourcequotas quota, limitranges limits, podtemplates",
    ),
    (
        "apps",
        "deployments deploy, statefulsets sts, daemonsets ds, replicasets rs, controllerrevisions",
    ),
    ("batch", "jobs, cronjobs cj"),
    ("autoscaling", "horizontalpodautoscalers hpa"),
    ("policy", "poddisruptionbudgets pdb"),
    ("networking.k8s.io", "ingresses ing, networkpolicies netpol, !ingressclasses"),
    ("rbac.authorization.k8s.io", "roles, rolebindings, !clusterroles, !clusterrolebindings"),
    ("storage.k8s.io", "!storageclasses sc, !csidrivers, !volumeattachments"),
    ("apiextensions.k8s.io", "!customresourcedefinitions crd crds"),
    (
        "admissionregistration.k8s.io",
        "!validatingwebhookconfigurations, !mutatingwebhookconfigurations, \
          !validatingadmissionpolicies, !validatingadmissionpolicybindings",
    ),
    ("certificates.k8s.io", "!certificatesigningrequests csr"),
    ("coordination.k8s.io", "leases"),
    ("scheduling.k8s.io", "!priorityclasses pc"),
    (
        "kuberein.io",
        "!clusterpolicies kcpol, policies kpol, mandates kman, approvals kapp, policybundles kbun, \
          policyrevisions krev, usages kuse, histories khis, counters kcnt, stops kstop",
    ),
];

/// The subresources whose verb is `connect`.
pub const CONNECTIONS: [&str; 4] = ["exec", "attach", "portforward", "proxy"];

/// What `kubectl get all` stands for.
pub const ALL: [&str; 9] = [
    "pods",
    "services",
    "replicationcontrollers",
    "deployments",
    "replicasets",
    "statefulsets",
    "daemonsets",
    "jobs",
    "cronjobs",
];

#[derive(Clone, Copy)]
struct Row {
    group: &'static str,
    plural: &'static str,
    is_namespaced: bool,
}

/// By plural and by short name.
static ROWS: LazyLock<HashMap<&str, Row>> = LazyLock::new(|| {
    let of_type = |group, names: &'static str| {
        let all = names.trim_start_matches('!').split(' ');
        let plural = all.clone().next().unwrap_or_default();
        all.map(move |name| (name, Row { group, plural, is_namespaced: !names.starts_with('!') }))
    };
    let of_group = |(group, types): (_, &'static str)| {
        types.split(", ").flat_map(move |names| of_type(group, names))
    };
    TYPES.into_iter().flat_map(of_group).collect()
});

/// The table's own copy of a type's plural.
pub fn known_plural(plural: &str) -> Option<&'static str> {
    ROWS.get(plural).map(|row| row.plural).filter(|it| *it == plural)
}

pub fn known_plurals() -> impl Iterator<Item = &'static str> {
    ROWS.values().map(|row| row.plural)
}

pub fn known_groups() -> impl Iterator<Item = &'static str> {
    TYPES.into_iter().map(|(group, _)| group)
}

#[derive(Clone)]
pub struct Type {
    pub group: Text,
    pub plural: Text,
    pub is_namespaced: bool,
}

impl Type {
    /// From a kind, a plural or a short name, perhaps with its group: `Deployment`, `deploy`, `deployments.v1.apps`.
    pub fn named(name: &str, group: Option<&str>) -> Self {
        let name = name.to_ascii_lowercase();
        let (name, qualifier) = name
            .split_once('.')
            .map_or((&*name, None), |(name, rest)| (name, Some(without_version(rest))));
        let group = group.or(qualifier);
        let known = Self::known(name).filter(|it| {
            group.is_none_or(|group| {
                it.group.starts_with(group) && group.is_empty() == it.group.is_empty()
            })
        });
        known.unwrap_or_else(|| {
            let is_unknown = |text: &str| text.contains(UNKNOWN) || text.is_empty();
            let plural = if is_unknown(name) { SHOWN_UNKNOWN.to_owned() } else { plural(name) };
            let group = group.filter(|it| !it.contains(UNKNOWN)).unwrap_or(SHOWN_UNKNOWN);
            Self { group: group.into(), plural: plural.into(), is_namespaced: true }
        })
    }

    /// `name` is in lower case.
    pub fn known(name: &str) -> Option<Self> {
        let by_singular = || {
            let plural = plural(name);
            ROWS.get(&*plural).filter(|row| row.plural == plural)
        };
        let Row { group, plural, is_namespaced } = *ROWS.get(name).or_else(by_singular)?;
        Some(Self { group: group.into(), plural: plural.into(), is_namespaced })
    }

    pub fn unknown() -> Self {
        Self::named("", None)
    }

    /// A namespace or a name that is not given is unknown.
    pub fn resource(&self, verb: Verb, namespace: Option<&str>, name: Option<&str>) -> Resource {
        let known = |text: Option<&str>| {
            Text::from(text.filter(|it| !it.contains(UNKNOWN)).unwrap_or(SHOWN_UNKNOWN))
        };
        Resource {
            verb,
            group: self.group.clone(),
            resource: self.plural.clone(),
            subresource: None,
            namespace: self.is_namespaced.then(|| known(namespace)),
            name: known(name),
            replicas: None,
            privileged: false,
            changed: Vec::new(),
            shows_content: false,
        }
    }
}

/// The plural under which rules see a type, given any of its names.
pub fn plural_name(name: &str) -> Text {
    Type::named(name, None).plural
}

/// The group in `apps/v1`. It is empty for `v1`.
pub fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

fn without_version(qualifier: &str) -> &str {
    let (first, rest) = qualifier.split_once('.').unwrap_or((qualifier, ""));
    let is_version = matches!(first.as_bytes(), [b'v', b'0'..=b'9', ..]);
    if is_version { rest } else { qualifier }
}

/// As English makes it, which is how nearly every type is named.
fn plural(name: &str) -> String {
    match name.as_bytes() {
        [.., b's', b's'] | [.., b'x'] | [.., b'c' | b's', b'h'] | [.., b'u', b's'] => {
            format!("{name}es")
        }
        [.., b's'] => name.to_owned(),
        [.., before, b'y'] if !b"aeiou".contains(before) => {
            format!("{}ies", name.trim_end_matches('y'))
        }
        _ => [name, "s"].concat(),
    }
}
