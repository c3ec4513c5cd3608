//! The fields under `derived`, worked out before any rule runs.

mod blast_radius;
mod budget;

use serde::{Deserialize, Serialize};

pub use blast_radius::{Factor, environment_points, factors};
pub use budget::{Budget, Caps, Standing};

use crate::field::{Slot, Type, fields, leaf};

#[derive(Debug)]
pub struct Derived {
    pub blast_radius: Percent,
    pub budget: Standing,
    pub mandate: Mandated,
    pub chain_depth: u64,
    /// Absent where nobody keeps count.
    pub history: Option<History>,
}

#[derive(Clone, Copy, Debug)]
pub struct Mandated {
    pub present: bool,
    pub within: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    pub calls_24h: u64,
    pub blocks_24h: u64,
}

/// A whole number from 0 to 100.
#[derive(Clone, Copy, Debug, Default)]
pub struct Percent(u8);

impl Percent {
    pub fn capped(value: u128) -> Self {
        Self(value.min(100) as u8)
    }

    pub fn get(self) -> u8 {
        self.0
    }
}

leaf!(Percent, Type::Count { max: 100 }, |percent| Slot::Count(percent.0.into()));
fields!(Derived { blast_radius, budget, mandate, chain_depth, history });
fields!(Mandated { present, within });
fields!(History { calls_24h, blocks_24h });
