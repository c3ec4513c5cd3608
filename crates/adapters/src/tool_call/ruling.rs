//! What the proxy or a hook must do about a call or a result.

use std::collections::BTreeSet;

use kuberein_decision::approval::Phase;
use kuberein_decision::{Decided, cannot_judge, masking_notice, prompt, refusal};
use kuberein_engine::{Builtin, Mode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Question, tools};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Permit(Permission),
    Refuse {
        reason: String,
        /// The Approval that it waits for, if a yes could let it through.
        approval: Option<String>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Permission {
    /// The input or the result to use in place of the one that was sent.
    pub masked: Option<Value>,
    /// Says that it was masked, and why.
    pub notice: Option<String>,
    /// The person who is attending must first agree to this.
    pub prompt: Option<String>,
    /// The rules that ask for approval.
    pub asked_by: BTreeSet<String>,
    /// Some rule will look at the call's result.
    pub checks_result: bool,
    /// Why the parts of the result that are not text must be left out, if they must.
    pub withholds_parts: Option<String>,
}

impl Ruling {
    pub fn of(question: &Question, decided: &[Decided<'_>]) -> Self {
        // The proxy knows what the first round had approved, and compares that with `asked_by`.
        let continues =
            question.is_later_round && decided.iter().all(Decided::may_go_ahead_once_approved);
        if let Some(reason) = refusal(decided).filter(|_| !continues) {
            let mut approvals = decided.iter().filter_map(|it| it.approval.as_ref());
            let pending =
                approvals.find(|it| it.status == Phase::Pending.as_str() && it.message.is_none());
            return Self::Refuse {
                reason,
                approval: pending.and_then(|it| it.approval_id.clone()),
            };
        }
        let checks_result = question.result.is_none() && decided.iter().any(Decided::checks_result);
        let asked_by = decided.iter().flat_map(Decided::asking_rules).map(str::to_owned).collect();
        let mut permission = Permission {
            prompt: prompt(decided),
            asked_by,
            checks_result,
            ..Permission::default()
        };
        if let Some(first) = decided.first().filter(|it| it.mode() == Mode::Enforce) {
            let verdict = &first.evaluation.verdict;
            let input = verdict
                .masked_params
                .as_ref()
                .map(|it| tools::input_for(&question.call, it).into());
            permission.masked = input.or_else(|| verdict.masked_result.clone());
            permission.notice = masking_notice(first);
            let unreadable = verdict.hits.iter().find(|it| it.rule_id == Builtin::Unreadable.id());
            permission.withholds_parts =
                unreadable.map(|it| format!("Kuberein withheld this. {}", it.message));
        }
        Self::Permit(permission)
    }

    /// For a question that got no answer.
    pub fn of_failure(why: &str, is_about_result: bool) -> Self {
        let reason = match is_about_result {
            true => format!(
                "Kuberein withheld the result of this call, which has been made, because it could not judge it: {why}."
            ),
            false => cannot_judge(why),
        };
        Self::Refuse { reason, approval: None }
    }
}
