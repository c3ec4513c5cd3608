//! Deciding from files, which stand in for what a cluster knows about a caller.

use jiff::Timestamp;

use crate::action::caller::Caller;
use crate::facts::claim::Claim;
use crate::facts::envelope::SuppliedContext;
use crate::facts::{DecisionContext, Facts};
use crate::model::mandate::Mandate;
use crate::model::stop::Stop;
use crate::vocabulary::Environment;

#[derive(Clone, Debug, Default)]
pub struct OfflineContext {
    pub caller: Caller,
    /// Sorted by name.
    pub mandates: Vec<Mandate>,
    /// That of the caller's namespace. If it is not known, a proposal's own is believed.
    pub environment: Option<Environment>,
    /// Those that cover the caller.
    pub stops: Vec<Stop>,
}

impl OfflineContext {
    /// Believes the claim. Returns the action in its namespace's environment and, if it names a stricter one, in that too.
    pub(crate) fn facts_at<'a>(
        &'a self,
        given: &'a SuppliedContext,
        mut claim: Claim,
        now: Timestamp,
        new_id: impl FnOnce() -> String,
    ) -> (Facts<'a>, Option<Facts<'a>>) {
        let stricter = self.environment.and_then(|environment| claim.move_to(environment));
        let decision_context = DecisionContext {
            now,
            caller: &self.caller,
            budget: given.budget,
            mandates: if given.mandate.is_some() {
                given.mandate.as_slice()
            } else {
                &self.mandates
            },
            history: Some(given.history.unwrap_or_default()),
            stop: Stop::in_force(&self.stops, now),
        };
        let mut own = Facts::new(claim.believe(now, new_id), decision_context);
        if given.from_adapter {
            own = own.built_by_adapter(None, Vec::new());
        }
        if let Some(result) = &given.result {
            own = own.returning(result);
        }
        let other = stricter.map(|environment| own.in_environment(environment));
        (own, other)
    }
}
