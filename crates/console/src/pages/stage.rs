//! How far a request has come, in an approver's words.

use jiff::Timestamp;
use kuberein_decision::approval::{Phase, StoredApproval};

use crate::times::{ago, distance, length};

const STILL_JUDGED: &str = "A Stop or a change to the rules can still prevent that.";

pub struct Stage {
    pub word: &'static str,
    /// `waiting`, `good`, `bad` or `over`.
    pub tone: &'static str,
    pub sentence: String,
    pub is_open: bool,
    /// It is approved, and can still be used.
    pub is_in_force: bool,
}

impl Stage {
    pub fn of(approval: &StoredApproval) -> Self {
        let (now, status) = (Timestamp::now(), &approval.status);
        let is_agreed =
            approval.denial().is_none() && approval.decisions.len() >= approval.request.asks.len();
        let left = distance(&status.until);
        let (word, tone, sentence) = match status.phase {
            _ if approval.is_open(now) => (
                "Waiting",
                "waiting",
                format!("It was asked {}, and expires in {left}.", ago(&status.since)),
            ),
            _ if approval.denial().is_some() => {
                ("Denied", "bad", "The action does not go ahead.".into())
            }
            Phase::Used => ("Approved", "good", "The agent has gone ahead.".into()),
            Phase::Approved if now < status.until => (
                "Approved",
                "good",
                match approval.window() {
                    Some(window) => format!(
                        "The agent may repeat this action for {}, of which {left} is left. {STILL_JUDGED}",
                        length(window)
                    ),
                    None => format!("The agent may go ahead once, within {left}. {STILL_JUDGED}"),
                },
            ),
            Phase::Pending if now < status.until => (
                "Decided",
                "waiting",
                "Everyone has agreed, and Kuberein has yet to confirm that.".into(),
            ),
            _ if is_agreed => {
                ("Ended", "over", "It was approved, and that approval has expired.".into())
            }
            _ => {
                ("Expired", "over", "It was not decided in time. The agent must ask again.".into())
            }
        };
        Self {
            word,
            tone,
            sentence,
            is_open: approval.is_open(now),
            is_in_force: status.phase == Phase::Approved && now < status.until,
        }
    }
}
