//! Reads from the status of policies whether their bundle is missing or could not be written.

use std::collections::BTreeMap;

use kuberein_engine::Code;
use kuberein_engine::Scope;
use parking_lot::Mutex;

use crate::stored::Stored;

/// By namespace, which is empty for a ClusterPolicy, and then by name.
#[derive(Default)]
pub struct Reports(Mutex<BTreeMap<String, BTreeMap<String, Report>>>);

#[derive(Clone, PartialEq)]
struct Report {
    scope: Scope,
    is_serving: bool,
    is_unstored: bool,
}

/// What the policies of one layer say.
#[derive(Default)]
pub struct LayerReport {
    /// A policy is in force, so the layer must have a bundle.
    pub is_serving: bool,
    /// The names of the policies whose newest generation the operator could not store.
    pub unstored: Vec<String>,
}

impl Reports {
    /// Returns whether anything that matters here has changed. Most writes of status change only a hash.
    pub fn update(&self, namespace: &str, name: &str, policy: Option<&Stored>) -> bool {
        let report = policy.and_then(report);
        let mut all = self.0.lock();
        let reports = all.entry(namespace.to_owned()).or_default();
        let before = match report.clone() {
            Some(report) => reports.insert(name.to_owned(), report),
            None => reports.remove(name),
        };
        if reports.is_empty() {
            all.remove(namespace);
        }
        before != report
    }

    pub fn by_layer(&self, namespace: &str) -> BTreeMap<Scope, LayerReport> {
        let mut layers: BTreeMap<Scope, LayerReport> = BTreeMap::new();
        for (name, report) in self.0.lock().get(namespace).into_iter().flatten() {
            let layer = layers.entry(report.scope.clone()).or_default();
            layer.is_serving |= report.is_serving;
            if report.is_unstored {
                layer.unstored.push(name.clone());
            }
        }
        layers
    }
}

fn report(policy: &Stored) -> Option<Report> {
    let status = policy.status()?;
    let scope = match (policy.namespace(), status.bundle.as_ref()?) {
        ("", _) => Scope::Platform,
        (namespace, bundle) => Scope::of_bundle(namespace, bundle)?,
    };
    Some(Report {
        scope,
        is_serving: status.condition("Serving").is_some_and(|it| it.status == "True"),
        is_unstored: status
            .condition("Ready")
            .is_some_and(|it| it.reason == Code::NotStored.reason()),
    })
}
