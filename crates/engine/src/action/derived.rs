//! The fields under `derived`, worked out before any rule runs.

use serde::{Deserialize, Serialize};

use super::budget::BudgetStatus;
use super::field::{Percent, fields};

#[derive(Debug)]
pub struct Derived {
    pub blast_radius: Percent,
    pub budget: BudgetStatus,
    pub mandate: MandateStatus,
    pub chain_depth: u64,
    /// Absent where nobody keeps count.
    pub history: Option<History>,
}

#[derive(Clone, Copy, Debug)]
pub struct MandateStatus {
    pub present: bool,
    pub within: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    pub calls_24h: u64,
    pub blocks_24h: u64,
}

fields!(Derived { blast_radius, budget, mandate, chain_depth, history });
fields!(MandateStatus { present, within });
fields!(History { calls_24h, blocks_24h });
