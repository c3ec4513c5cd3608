//! Trying a policy's new revision beside its stable one.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::action::caller::Caller;

/// Tries this revision beside the one in force. Remove the key to promote it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rollout {
    /// In shadow it decides for nobody, and as a canary for a share of the callers. Required.
    pub stage: Stage,
    /// For a canary, and required there: the share, from 0 to 100.
    #[serde(default)]
    pub percent: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Shadow,
    Canary,
}

impl Rollout {
    /// Each caller has a fixed place from 0 to 99 for each policy, so the share only grows with `percent`.
    pub fn decides_for(self, policy: &str, caller: &Caller) -> bool {
        let digest =
            Sha256::digest(format!("{policy}/{}/{}", caller.namespace, caller.service_account));
        let place = digest.iter().fold(0, |place, byte| (place * 256 + i32::from(*byte)) % 100);
        self.stage == Stage::Canary && place < self.percent
    }
}

impl fmt::Display for Rollout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stage {
            Stage::Shadow => f.write_str("in shadow"),
            Stage::Canary => write!(f, "a canary for {}% of callers", self.percent),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_is_about_the_percentage_and_only_grows() {
        let share = |percent| -> Vec<u32> {
            let caller =
                |n: &u32| Caller { service_account: format!("agent-{n}"), ..Caller::default() };
            (0..2000)
                .filter(|n| {
                    Rollout { stage: Stage::Canary, percent }.decides_for("top", &caller(n))
                })
                .collect()
        };
        let [none, tenth, half, all] = [0, 10, 50, 100].map(share);
        assert_eq!(
            (none.len(), tenth.len().abs_diff(200) < 40, half.len().abs_diff(1000) < 70, all.len()),
            (0, true, true, 2000)
        );
        assert!(tenth.iter().all(|n| half.contains(n)));
    }
}
