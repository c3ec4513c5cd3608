//! Asking the external detectors, before any rule runs.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use futures::future::join_all;
use kuberein_engine::detect::{Found, Text, texts};
use kuberein_engine::{Facts, Stack, external_detectors};

#[async_trait]
pub trait Detectors: Send + Sync {
    /// The error completes "the detector NAME ...", and callers see it.
    async fn find(&self, name: &str, texts: &[&Text<'_>]) -> Result<Vec<Found>, String>;
}

/// One distinct set of parameters, and the detectors that must see it.
struct ScanTarget<'a> {
    facts: &'a Facts<'a>,
    texts: Vec<Text<'a>>,
    detectors: BTreeSet<&'a str>,
}

/// Asks each detector that a rule in scope needs, once and all at the same time, and gives the facts the answers.
pub async fn run_detectors<'a>(detectors: &dyn Detectors, runs: &[(&'a Stack, &'a Facts<'a>)]) {
    let targets = targets(runs);
    let names: BTreeSet<&str> = targets.iter().flat_map(|it| &it.detectors).copied().collect();
    let shown =
        |name| targets.iter().enumerate().filter(move |(_, it)| it.detectors.contains(name));
    let mut asking = Vec::new();
    for name in &names {
        let texts: Vec<_> = shown(*name).flat_map(|(_, target)| &target.texts).collect();
        asking.push(async move { detectors.find(name, &texts).await });
    }
    let answers = join_all(asking).await;

    let mut by_target = vec![BTreeMap::new(); targets.len()];
    for (name, answer) in names.iter().zip(answers) {
        let mut start = 0;
        for (index, target) in shown(*name) {
            let own = start..start + target.texts.len();
            let findings = answer.as_ref().map_err(String::clone).map(|findings| {
                let inside = findings.iter().filter(|found| own.contains(&found.text));
                inside.map(|found| Found { text: found.text - start, ..found.clone() }).collect()
            });
            if let Some(answers) = by_target.get_mut(index) {
                answers.insert((*name).to_owned(), findings);
            }
            start = own.end;
        }
    }
    for (target, answers) in targets.iter().zip(by_target) {
        target.facts.scan().supply(answers);
    }
}

fn targets<'a>(runs: &[(&'a Stack, &'a Facts<'a>)]) -> Vec<ScanTarget<'a>> {
    let mut targets: Vec<ScanTarget<'a>> = Vec::new();
    for (name, facts) in runs.iter().flat_map(|(stack, facts)| external_detectors(stack, facts)) {
        match targets.iter_mut().find(|it| it.facts.shares_params_with(facts)) {
            Some(target) => drop(target.detectors.insert(name)),
            None => targets.push(ScanTarget {
                facts,
                texts: texts(facts.scanned()),
                detectors: [name].into(),
            }),
        }
    }
    targets
}
