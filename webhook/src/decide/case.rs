//! A claim with everything that the server owns put right, ready for the rules.

use std::collections::BTreeSet;

use kuberein_engine::{
    Budget, Builtin, Circumstances, Environment, Facts, Mode, Proposal, Reading, Stack,
    evaluate_both, external_detectors,
};

use super::{Decided, Manner};
use crate::cluster::{Identity, advice};
use crate::detectors::Detectors;
use crate::governance::Standing;
use crate::rollout::{Compared, Rival};

pub struct Case<'a> {
    setting: Setting<'a>,
    facts: Facts<'a>,
    /// The same action in a second environment.
    other: Option<Facts<'a>>,
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub standing: &'a Standing,
    pub identity: Option<&'a Identity>,
    pub manner: &'a Manner,
    pub mode: Mode,
    /// The body named a human whom the caller may not vouch for.
    pub is_unattested: bool,
    pub body_bytes: usize,
}

impl<'a> Case<'a> {
    pub fn new(
        proposal: Proposal,
        readings: Vec<Reading>,
        also_in: Option<Environment>,
        circumstances: Circumstances<'a>,
        setting: Setting<'a>,
    ) -> Self {
        let mut facts = Facts::new(proposal, circumstances);
        if setting.manner.cannot_mask {
            facts = facts.built_by_adapter(None, readings);
        }
        Self { setting, other: also_in.map(|environment| facts.in_environment(environment)), facts }
    }

    pub fn with_budget(&self, budget: &'a Budget) -> Self {
        let other = self.other.as_ref().map(|facts| facts.with_budget(budget));
        Self { setting: self.setting, facts: self.facts.with_budget(budget), other }
    }

    pub fn standing(&self) -> &Standing {
        self.setting.standing
    }

    /// The most steps that deciding it can take.
    pub fn work(&self) -> u64 {
        let work =
            |(stack, facts): (&Stack, &Facts<'_>)| stack.work(facts, self.setting.body_bytes);
        self.runs().map(work).fold(0, u64::saturating_add)
    }

    /// Asks those of the operator's detectors that a rule in scope needs.
    pub async fn detect(&self, detectors: &Detectors) {
        let needed: BTreeSet<&str> =
            self.runs().flat_map(|(stack, facts)| external_detectors(stack, facts)).collect();
        if !needed.is_empty() {
            Box::pin(detectors.supply(needed, &self.facts)).await;
        }
    }

    /// Every arm, in each environment.
    fn runs(&self) -> impl Iterator<Item = (&Stack, &Facts<'a>)> {
        let Standing { governance, rivals, .. } = self.standing();
        let arms = [governance].into_iter().chain(rivals.iter().map(|rival| &rival.governance));
        arms.flat_map(|arm| {
            [&self.facts].into_iter().chain(&self.other).map(|facts| (&arm.stack, facts))
        })
    }

    pub fn evaluate(&self) -> Decided<'_> {
        let Setting { standing, identity, manner, mode, is_unattested, .. } = self.setting;
        let (mut evaluation, facts) =
            evaluate_both(&standing.governance.stack, &self.facts, self.other.as_ref());
        if let (Some(identity), [hit]) = (identity, evaluation.verdict.hits.as_mut_slice())
            && hit.rule_id == Builtin::Unattended.id()
        {
            let (action, now) = (&facts.proposal().action, facts.circumstances().now);
            hit.fix = Some(advice::unattended(identity, action, is_unattested, now).into());
        }
        let compare = |rival: &'a Rival| {
            let (other, _) =
                evaluate_both(&rival.governance.stack, &self.facts, self.other.as_ref());
            Compared::new(rival, evaluation.verdict.decision, other.verdict.decision)
        };
        let comparisons = standing.rivals.iter().map(compare).collect();
        let tried = (&self.facts, self.other.as_ref());
        Decided {
            evaluation,
            facts,
            tried,
            standing,
            mode,
            approval: None,
            is_retry: false,
            cannot_mask: manner.cannot_mask,
            comparisons,
        }
    }
}
