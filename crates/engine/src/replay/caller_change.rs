//! Replaying a record whose caller has other Mandates or namespace labels on the two sides.

use super::{Effect, FactsPair, Recorded, Replay, partial};
use crate::action::caller::Caller;
use crate::eval::evaluate::gate;
use crate::model::mandate::Mandate;
use crate::vocabulary::{Decision, Environment, Subject};

/// What one side's files say of a recorded caller.
pub struct CallerOnFile<'a> {
    pub caller: Caller,
    /// `None` leaves the action in the recorded one.
    pub environment: Option<Environment>,
    /// Sorted by name. `None` if neither side has any for it, and the record must answer.
    pub mandates: Option<&'a [Mandate]>,
}

impl CallerOnFile<'_> {
    fn is_like(&self, other: &Self) -> bool {
        (&self.caller, self.environment) == (&other.caller, other.environment)
    }
}

impl Replay<'_> {
    /// As `of_record`, with what each side says of the caller in place of what was recorded.
    pub fn of_record_with(&self, recorded: &Recorded, sides: &[CallerOnFile<'_>; 2]) -> Effect {
        if recorded.subject == Subject::Result {
            return self.of_record(recorded);
        }
        let has_mandates = sides.iter().any(|side| side.mandates.is_some());
        if recorded.was_undecidable() || !has_mandates && recorded.was_gated() {
            return Effect::Same;
        }
        let masked = ["action.name", "action.target"].into_iter().find(|it| recorded.lacks(it));
        if let Some(lacking) = masked.filter(|_| has_mandates) {
            // Which Mandate covers it can't be told, so only a change to the rules can be followed.
            return match self.of_record(recorded) {
                Effect::Same => unknown("Mandate".to_owned(), lacking),
                effect => effect,
            };
        }
        let charged = sides.each_ref().map(|side| recorded.charged(side));
        let budgets = charged.map(|mandate| recorded.budget_of(mandate?));
        let ([from, to], [old_budget, new_budget]) = (sides, budgets);
        let facts = [recorded.facts_on(from, old_budget), recorded.facts_on(to, new_budget)];
        let effect = if !recorded.was_gated() && from.is_like(to) && are_covered_alike(&facts) {
            self.of_record(recorded)
        } else if self.can_decide(recorded) {
            self.of_facts(facts.each_ref())
        } else {
            partial::effect(self, recorded, facts.each_ref(), true)
        };

        // A record holds the use of a budget only if there was a cap at the time.
        let [old, new] = charged.map(|it| it.map(|mandate| (&mandate.id, mandate.caps)));
        let unmetered = charged[1].filter(|_| new_budget.is_none() && old != new);
        match unmetered {
            Some(mandate) if effect == Effect::Same && recorded.decision != Decision::Block => {
                unknown(format!("Mandate {}", mandate.id), "the use of its budget")
            }
            _ => effect,
        }
    }
}

/// Whether both sides let it reach the rules, under the same Mandate and budget.
fn are_covered_alike(sides: &[FactsPair<'_>; 2]) -> bool {
    let [old, new] = sides.each_ref().map(|(own, other)| {
        let is_stopped = [own].into_iter().chain(other).any(|facts| gate(facts).is_some());
        (!is_stopped)
            .then_some((&own.proposal().principal.mandate_id, own.decision_context().budget))
    });
    old.is_some() && old == new
}

/// Whether a Mandate's change loosens is told from its text, so this need not guess.
fn unknown(rule_id: String, lacking: &str) -> Effect {
    Effect::Unknown { rule_id, lacking: lacking.to_owned(), may_loosen: false }
}
