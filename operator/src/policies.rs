//! The Policy or ClusterPolicy objects that one pass reconciles.

use std::collections::BTreeMap;
use std::sync::Arc;

use kuberein_cluster::Stored;

pub type PoliciesByName = BTreeMap<String, Arc<Stored>>;
