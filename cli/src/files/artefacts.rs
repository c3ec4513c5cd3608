//! Fetching what the manifests import from registries, as an operator with the same configuration would.

use std::collections::HashMap;
use std::sync::Arc;

use kuberein_artefact::{Registries, pull};
use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::{Library, remotes};

use super::diagnostic::Findings;
use super::manifest::Manifest;

pub fn fetch(
    manifests: &[Manifest],
    registries: &Registries,
    detectors: &ExternalDetectors,
    findings: &mut Findings,
) -> anyhow::Result<Vec<Arc<Library>>> {
    let pulling = async {
        let mut pulled = HashMap::new();
        for Manifest { spec, site, .. } in manifests {
            for (index, remote) in remotes(spec) {
                if !pulled.contains_key(&remote) {
                    pulled.insert(remote.clone(), pull(registries, &remote, detectors).await);
                }
                if let Some(Err(error)) = pulled.get(&remote) {
                    findings.add(site, error.finding(index));
                }
            }
        }
        pulled.into_values().flatten().flat_map(|it| it.libraries).collect()
    };
    Ok(tokio::task::block_in_place(|| {
        crate::runtime::single_threaded().map(|runtime| runtime.block_on(pulling))
    })?)
}
