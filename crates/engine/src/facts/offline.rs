//! Deciding from files, which stand in for what a cluster knows about a caller.

use jiff::Timestamp;

use crate::action::caller::Caller;
use crate::facts::Facts;
use crate::facts::claim::{Claim, SuppliedContext};
use crate::model::mandate::Mandate;
use crate::vocabulary::Environment;

#[derive(Clone, Debug, Default)]
pub struct OfflineContext {
    pub caller: Caller,
    /// Sorted by name.
    pub mandates: Vec<Mandate>,
    /// That of the caller's namespace. If it is not known, a proposal's own is believed.
    pub environment: Option<Environment>,
}

impl OfflineContext {
    /// The action in its namespace's environment and, if it names a stricter one, in that too.
    pub fn facts<'a>(
        &'a self,
        given: &'a SuppliedContext,
        mut claim: Claim,
        now: Timestamp,
        new_id: impl FnOnce() -> String,
    ) -> (Facts<'a>, Option<Facts<'a>>) {
        let stricter = self.environment.and_then(|environment| claim.move_to(environment));
        let own = given.facts(claim, now, new_id, &self.caller, &self.mandates);
        let other = stricter.map(|environment| own.in_environment(environment));
        (own, other)
    }
}
