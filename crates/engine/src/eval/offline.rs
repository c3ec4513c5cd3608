//! Deciding with earlier actions that are written beside the proposal.

use std::sync::Arc;

use jiff::Timestamp;

use super::evaluator::RuleEvaluator;
use super::pass::Pass;
use crate::action::caller::Caller;
use crate::counts::{By, Earlier};
use crate::detect::Masks;
use crate::facts::Facts;
use crate::facts::claim::Claim;
use crate::facts::envelope::{EarlierAction, SuppliedContext};
use crate::facts::offline::OfflineContext;
use crate::link::Stack;
use crate::vocabulary::Subject;

impl OfflineContext {
    /// The action in its namespace's environment and, if it names a stricter one, in that too.
    /// `now` stands in for a time that is not `given`.
    pub fn facts<'a>(
        &'a self,
        stack: &Stack,
        given: &'a SuppliedContext,
        claim: Claim,
        now: Timestamp,
        new_id: impl FnOnce() -> String,
    ) -> (Facts<'a>, Option<Facts<'a>>) {
        let now = given.now.map_or(now, |time| time.0);
        let (mut own, mut other) = self.facts_at(given, claim, now, new_id);
        let mut earlier = Earlier::default();
        let is_counted = |it: &&EarlierAction| it.at.0 <= now && own.subject() == Subject::Action;
        for action in given.earlier.iter().filter(is_counted) {
            self.count(stack, given, action, &mut earlier);
        }
        let earlier = Arc::new(earlier);
        [&mut own].into_iter().chain(&mut other).for_each(|it| it.set_earlier(&earlier));
        (own, other)
    }

    /// It was let through, so it counts whatever these rules and Mandates would say of it.
    fn count(
        &self,
        stack: &Stack,
        given: &SuppliedContext,
        action: &EarlierAction,
        earlier: &mut Earlier,
    ) {
        let service_account =
            action.service_account.as_ref().unwrap_or(&self.caller.service_account).clone();
        let context =
            Self { caller: Caller { service_account, ..self.caller.clone() }, ..self.clone() };
        let (own, other) = context.facts_at(given, action.claim.clone(), action.at.0, String::new);
        let nothing = Masks::default();
        let run = |facts| Pass::new(stack, &RuleEvaluator::new(facts, facts, &nothing), None).uses;
        let uses: Vec<_> = [&own].into_iter().chain(&other).flat_map(run).collect();
        for by in By::ALL.iter().filter(|by| **by == By::Namespace || context.caller == self.caller)
        {
            earlier.of_mut(*by).add(
                uses.iter().filter(|it| it.by == *by),
                action.times,
                action.at.0,
            );
        }
    }
}
