//! An order that blocks everything that some agents do.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whom it stops, why, and for how long.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "kuberein.io",
    version = "v1alpha1",
    kind = "Stop",
    shortname = "kstop",
    category = "kuberein",
    namespaced,
    doc = "Blocks every action of one ServiceAccount, or of a namespace, until it ends or is deleted."
)]
pub struct StopOrder {
    #[serde(flatten)]
    pub order: kuberein_engine::StopSpec,
}
