//! What an approval is bound to.

use kuberein_engine::json::sha256_hex;
use kuberein_engine::{Evaluation, Facts};
use serde_json::{Value, json};

use crate::case::Case;
use crate::request::Binding;

/// The further readings that an approver must answer for too.
pub fn asking_readings<'a>(
    case: &'a Case<'a>,
    evaluation: &Evaluation<'_>,
) -> impl Iterator<Item = &'a Facts<'a>> {
    evaluation.asking_readings.iter().filter_map(|at| case.facts.further_readings().get(*at))
}

/// The action, less what may differ when it is tried again.
pub fn bound_action(case: &Case<'_>, evaluation: &Evaluation<'_>) -> Value {
    let proposal = case.facts.proposal();
    match case.binding() {
        // If a REDACT rule is dropped, what would be done is no longer what was shown.
        Binding::Action => json!([proposal.action, evaluation.verdict.masked_params]),
        Binding::Value(value) => value.clone(),
        Binding::Part(part) => {
            let summary = Some(&proposal.context.summary).filter(|it| !it.is_empty());
            let readings = asking_readings(case, evaluation).map(|it| part(&it.proposal().action));
            [part(&proposal.action), json!(summary)].into_iter().chain(readings).collect()
        }
    }
}

/// Not RFC 8785, which would give two large integers one digest.
pub fn digest(user_name: &str, account_uid: &str, case: &Case<'_>, action: &Value) -> String {
    let who = (user_name, account_uid, &case.facts.proposal().principal.human_hash);
    sha256_hex(&json!((who, case.environments(), action)).to_string())
}
