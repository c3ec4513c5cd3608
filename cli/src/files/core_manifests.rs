//! The Namespace and ServiceAccount manifests that lie among the policies.

use std::collections::BTreeMap;

use kuberein_engine::text::{closest, listed, quoted};
use kuberein_engine::{Code, ENVIRONMENT_LABEL, Environment, Finding, Labels, NAME_LABEL, Place};
use serde_json::{Map, Value};

use super::diagnostic::{Findings, Site};

#[derive(Default)]
pub struct CoreManifests {
    /// By name, with the labels that a cluster would give each.
    pub namespaces: BTreeMap<String, Labels>,
    /// Each name, with its namespace if the manifest says.
    accounts: Vec<(Option<String>, String)>,
}

impl CoreManifests {
    /// Takes any manifest of the core group, and passes over the kinds that don't matter here.
    pub fn add(
        &mut self,
        kind: &str,
        object: &Map<String, Value>,
        site: &Site,
        findings: &mut Findings,
    ) {
        let metadata = |key| object.get("metadata")?.get(key).filter(|value| !value.is_null());
        let text = |key| metadata(key)?.as_str().map(str::to_owned);
        match (kind, text("name")) {
            ("ServiceAccount", Some(name)) => self.accounts.push((text("namespace"), name)),
            ("Namespace", Some(name)) => {
                self.add_namespace(name, metadata("labels"), site, findings)
            }
            _ => {}
        }
    }

    fn add_namespace(
        &mut self,
        name: String,
        written: Option<&Value>,
        site: &Site,
        findings: &mut Findings,
    ) {
        let mut labels = written.map(|it| labels(it, site, findings)).unwrap_or_default();
        labels.insert(NAME_LABEL.to_owned(), name.clone());
        if let Some(word) =
            labels.get(ENVIRONMENT_LABEL).filter(|it| Environment::from_word(it).is_none())
        {
            let place = Place::default().key("metadata").key("labels").key(ENVIRONMENT_LABEL);
            let message = format!("{} is not an environment, so it counts as prod", quoted(word));
            let fix = "write `dev`, `staging` or `prod`";
            findings.add(site, Finding::new(Code::UnknownEnvironment, place, message, fix));
        }
        // A Kustomize overlay may add labels to those of its base.
        let known = self.namespaces.entry(name.clone()).or_default();
        let clash =
            labels.iter().find(|(key, value)| known.get(*key).is_some_and(|it| it != *value));
        let clash = clash.map(|(key, _)| quoted(key));
        known.extend(labels);
        if let Some(key) = clash {
            let message =
                format!("the Namespace {} is given twice, with two values of {key}", quoted(&name));
            let fix = "keep one, or pass the files of one cluster at a time";
            findings.invalid(site, &["metadata"], message, fix);
        }
    }

    /// Warns of a ServiceAccount that has no manifest. If the files have none at all, they are
    /// assumed to be managed elsewhere.
    pub fn check_account(&self, namespace: Option<&str>, name: &str) -> Option<Finding> {
        let here =
            self.accounts.iter().filter(|(own, _)| own.is_none() || own.as_deref() == namespace);
        let names: Vec<&str> = here.map(|(_, name)| name.as_str()).collect();
        if self.accounts.is_empty() || names.contains(&name) {
            return None;
        }
        let message = format!(
            "these files have no ServiceAccount {} in {}, so this may apply to nobody",
            quoted(name),
            quoted(namespace.unwrap_or_default())
        );
        let fix = match closest(name, names.iter().copied()) {
            Some(near) => format!("did you mean {}?", quoted(near)),
            None if names.is_empty() => "add its manifest, or correct the namespace".to_owned(),
            None => format!(
                "add its manifest, or use one of {}",
                listed(names.iter().take(10).map(|it| quoted(it)))
            ),
        };
        let place = Place::default().key("service_account");
        Some(Finding::new(Code::ServiceAccountMissing, place, message, fix))
    }
}

fn labels(written: &Value, site: &Site, findings: &mut Findings) -> Labels {
    let Value::Object(written) = written else {
        let message = "`labels` must be an object".to_owned();
        findings.invalid(site, &["metadata", "labels"], message, "write `key: value` pairs");
        return Labels::new();
    };
    let mut labels = Labels::new();
    for (key, value) in written {
        match value {
            Value::String(text) => {
                labels.insert(key.clone(), text.clone());
            }
            Value::Null => {}
            _ => {
                let message = format!("the label {} must be a string", quoted(key));
                findings.invalid(site, &["metadata", "labels", key], message, "put it in quotes");
            }
        }
    }
    labels
}
