//! Where a library came from, as it is recorded on the revision of each policy that imports it.

use std::collections::BTreeSet;

use kube::api::{Patch, PatchParams};
use kuberein_cluster::{Stored, api, status_code, with_timeout};
use kuberein_crds::PolicyRevision;
use kuberein_engine::Remote;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Import;
use crate::cluster::{Cluster, MANAGER};

/// Origins go in an annotation, because the spec is immutable and gives the revision its name.
const ANNOTATION: &str = "kuberein.io/artefacts";

/// Says that a library, and all that it imports, came in an artefact.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin {
    /// The library's digest.
    pub library: String,
    /// The artefact's reference and digest, as an import of it gives them.
    pub oci: String,
    pub digest: String,
    /// The id of the key that verified it. `None` if that was not recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
}

impl Origin {
    pub fn new(remote: &Remote, signer: Option<&str>) -> Self {
        let Remote { reference, digest } = remote.clone();
        Self { library: digest.clone(), oci: reference, digest, signer: signer.map(str::to_owned) }
    }

    pub fn remote(&self) -> Remote {
        Remote { reference: self.oci.clone(), digest: self.digest.clone() }
    }

    pub fn is_trusted(&self, cluster: &Cluster) -> bool {
        self.signer.as_ref().is_some_and(|key| cluster.fetcher.registries.trusts(&self.oci, key))
    }

    /// The origins recorded on the revisions of a namespace and of the platform. An `oci` import
    /// counts even with no annotation, because a revision is stored only once its artefacts are
    /// verified.
    pub fn stored(cluster: &Cluster, namespace: Option<&str>) -> BTreeSet<Self> {
        #[derive(Deserialize)]
        struct WithOwner {
            namespace: Option<String>,
        }

        let mut origins = BTreeSet::new();
        for revision in cluster.revisions.cache.all() {
            let is_importer =
                revision.annotation(ANNOTATION).is_some() || mentions(&revision, "\"oci\":");
            let is_visible =
                |it: WithOwner| it.namespace.is_none() || it.namespace.as_deref() == namespace;
            if is_importer && revision.spec_as().is_some_and(is_visible) {
                let named = imports_in(&revision).into_iter().filter_map(|import| import.remote);
                origins.extend(named.map(|remote| Self::new(&remote, None)));
                origins.extend(recorded(&revision));
            }
        }
        origins
    }
}

/// Annotates a revision, if it is stored and does not say this already.
pub async fn record(cluster: &Cluster, name: &str, origins: &BTreeSet<Origin>) -> kube::Result<()> {
    let cache = &cluster.revisions.cache;
    if cache
        .get(&cluster.operator_namespace, name)
        .is_none_or(|revision| recorded(&revision) == *origins)
    {
        return Ok(());
    }
    let patch = json!({"metadata": {"annotations": {ANNOTATION: json!(origins).to_string()}}});
    let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    let revisions = api::<PolicyRevision>(&cluster.client, Some(&cluster.operator_namespace));
    match with_timeout(revisions.patch(name, &params, &Patch::Merge(patch))).await {
        Err(error) if status_code(&error) == Some(404) => Ok(()),
        written => {
            cache.put(written?);
            Ok(())
        }
    }
}

/// The imports of the policy in a revision.
pub fn imports_in(revision: &Stored) -> Vec<Import> {
    #[derive(Deserialize)]
    struct Spec {
        policy: Value,
    }

    let spec = mentions(revision, "\"imports\":").then(|| revision.spec_as::<Spec>()).flatten();
    spec.map(|spec| Import::all_in(&spec.policy)).unwrap_or_default()
}

/// Searches the spec's raw text, to avoid parsing the many revisions that have no imports.
fn mentions(revision: &Stored, text: &str) -> bool {
    revision.spec.as_ref().is_some_and(|spec| spec.get().contains(text))
}

fn recorded(revision: &Stored) -> BTreeSet<Origin> {
    let text = revision.annotation(ANNOTATION);
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}
