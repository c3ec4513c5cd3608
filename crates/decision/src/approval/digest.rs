//! What an approval is bound to.

use kuberein_engine::json::sha256_hex;
use kuberein_engine::{Evaluation, Facts};
use serde_json::{Value, json};

use crate::prepared::PreparedAction;
use crate::request::Binding;

/// The other readings of the request, such as the whole HTTP call, that also need approval.
pub fn asking_readings<'a>(
    prepared: &'a PreparedAction<'a>,
    evaluation: &Evaluation<'_>,
) -> impl Iterator<Item = &'a Facts<'a>> {
    evaluation.asking_readings.iter().filter_map(|at| prepared.facts.further_readings().get(*at))
}

/// The part of the action that an approval covers. It leaves out whatever may differ on a retry.
pub fn bound_action(prepared: &PreparedAction<'_>, evaluation: &Evaluation<'_>) -> Value {
    let proposal = prepared.facts.proposal();
    match prepared.binding() {
        // The masked parameters are included, so that dropping a REDACT rule voids an approval
        // given for the masked action.
        Binding::Action => json!([proposal.action, evaluation.verdict.masked_params]),
        Binding::Value(value) => value.clone(),
        Binding::Part(part) => {
            let summary = Some(&proposal.context.summary).filter(|it| !it.is_empty());
            let readings =
                asking_readings(prepared, evaluation).map(|it| part(&it.proposal().action));
            [part(&proposal.action), json!(summary)].into_iter().chain(readings).collect()
        }
    }
}

/// Hashes plain JSON, because RFC 8785 rounds large integers and two actions could share a digest.
pub fn digest(
    user_name: &str,
    account_uid: &str,
    prepared: &PreparedAction<'_>,
    action: &Value,
) -> String {
    let who = (user_name, account_uid, &prepared.facts.proposal().principal.human_hash);
    let bound = json!((who, prepared.environments(), action));
    // A relative path is another file in another workspace.
    let workspace = prepared.facts.proposal().context.workspace.as_deref().unwrap_or_default();
    sha256_hex(&format!("{bound}{workspace}"))
}
