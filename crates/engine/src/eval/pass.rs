//! One run of the rules over an action.

use std::collections::HashSet;

use super::counting;
use crate::counts::CountUse;
use crate::detect::{Check, Detection, Masks};
use crate::eval::evaluator::{Counted, RuleEvaluator};
use crate::eval::verdict::{Coverage, Hit};
use crate::facts::Facts;
use crate::link::{RuleRef, Stack, WorkLimit};
use crate::model::rule::Rule;
use crate::vocabulary::{Decision, LayerKind, Mode};

#[derive(Default)]
pub struct Pass<'a> {
    /// What each layer decided.
    pub layers: Vec<(LayerKind, Decision)>,
    pub would_decision: Decision,
    pub hits: Vec<Hit<'a>>,
    pub skipped: Vec<Skipped<'a>>,
    pub coverage: Vec<Coverage<'a>>,
    pub asking: Vec<Asking<'a>>,
    /// All that the enforced REDACT hits want hidden.
    pub masks: Masks,
    /// What detectors found that only a further reading's rules acted on.
    pub further_findings: Vec<Detection>,
    /// Why a list that an enforced rule needs could not be read.
    pub unreadable: Option<String>,
    pub uses: Vec<CountUse>,
}

/// A pass, and what it was over.
pub type Run<'a, 'f> = (Pass<'a>, &'f Facts<'f>);

/// A rule that was in scope and could not be evaluated.
#[derive(Debug)]
pub struct Skipped<'a> {
    pub origin: RuleRef<'a>,
    pub reason: String,
}

/// A rule, or a layer's default, that asks for approval.
#[derive(Clone, Copy, Debug)]
pub struct Asking<'a> {
    pub layer: LayerKind,
    /// `None` if the layer's default asks.
    pub rule: Option<RuleRef<'a>>,
}

impl<'a> Pass<'a> {
    pub fn new(stack: &'a Stack, evaluator: &RuleEvaluator<'_>, limit: Option<&WorkLimit>) -> Self {
        let (mut pass, mut to_mask) = (Self::default(), Vec::new());
        for layer in stack.layers() {
            let (first, default) =
                (pass.hits.len(), evaluator.default_verdict(layer.default_verdict()));
            let mut doubtful = Vec::new();
            for origin @ RuleRef { rule, .. } in layer.may_fire(&evaluator.view, limit) {
                let counted = rule
                    .check
                    .as_deref()
                    .map(|check| pass.cover(rule, check, evaluator.count(check)));
                match evaluator.fires(rule, default, counted.as_ref()) {
                    Ok(true) => {
                        let Some(hit) = pass.hit(origin, evaluator) else { continue };
                        pass.hits.push(hit);
                        let masks = (rule.verdict, rule.mode) == (Decision::Redact, Mode::Enforce);
                        to_mask.extend(counted.filter(|_| masks).into_iter().flatten().flatten());
                    }
                    Ok(false) if rule.softens(default) => {
                        let fires = evaluator.fires(rule, Decision::Allow, counted.as_ref());
                        doubtful.extend(
                            (fires == Ok(true)).then(|| pass.hit(origin, evaluator)).flatten(),
                        );
                    }
                    Ok(false) => {}
                    Err(reason) => {
                        // It may have matched, so it counts. But it can't fire unless its counts hold.
                        if pass.hit(origin, evaluator).is_none() {
                            continue;
                        }
                        match (evaluator.take_unreadable(rule), rule.mode) {
                            (Some(why), Mode::Enforce) => pass.unreadable = Some(why),
                            (Some(_), Mode::Shadow) => pass.would_decision = Decision::Block,
                            (None, _) => {}
                        }
                        pass.hits.extend(
                            rule.verdict_on_error().map(|verdict| Hit { verdict, ..origin.into() }),
                        );
                        pass.skipped.push(Skipped { origin, reason });
                        // The action is blocked for that alone, whatever the other rules say.
                        if pass.unreadable.is_some() {
                            break;
                        }
                    }
                }
            }
            for (origin, trigger) in layer.triggers(&evaluator.view, limit) {
                if evaluator.fires(trigger, default, None) != Ok(false) {
                    pass.uses.extend(counting::trigger(origin));
                }
            }
            // These rules ask only if a doubt goes their way, such as whose home a path is in. That must not
            // soften a default of BLOCK, but once another rule has done so, their approvers are asked too.
            let asks =
                |it: &Hit<'_>| (it.verdict, it.mode) == (Decision::RequireApproval, Mode::Enforce);
            if pass.hits.iter().skip(first).any(asks) {
                pass.hits.append(&mut doubtful);
            }
            pass.close_layer(layer.kind(), first, default);
        }
        pass.masks = evaluator.hidden.clone().with(to_mask);
        pass
    }

    /// For a rule whose conditions hold. `None` if its `limit` or its `after` does not.
    fn hit(&mut self, origin: RuleRef<'a>, evaluator: &RuleEvaluator<'_>) -> Option<Hit<'a>> {
        let mut hit = Hit::from(origin);
        if !origin.rule.depends_on_earlier_actions() {
            return Some(hit);
        }
        let is_counted = evaluator.view.facts.is_counted && origin.rule.limit.is_some();
        if is_counted && origin.rule.verdict != Decision::Redact {
            return None;
        }
        let tests = counting::tests(origin, evaluator);
        let holds = tests.iter().all(|it| it.used.held);
        if holds {
            hit.message = format!("{}{}", hit.message.trim_end(), counting::note(&tests)).into();
            hit.retry_at = counting::retry_at(&tests);
        }
        self.uses.extend(tests.into_iter().map(|it| it.used));
        holds.then_some(hit)
    }

    /// Decides the layer whose hits begin at `first`.
    fn close_layer(&mut self, layer: LayerKind, first: usize, default: Decision) {
        let hits = self.hits.iter().skip(first);
        let enforced = hits.clone().filter(|hit| hit.mode == Mode::Enforce);
        let decision = decide(enforced.clone().map(|hit| hit.verdict), default);
        self.layers.push((layer, decision));
        self.would_decision = self.would_decision.max(decide(hits.map(|it| it.verdict), default));
        if decision == Decision::RequireApproval {
            let mut rules = enforced.filter(|hit| hit.verdict == decision).peekable();
            self.asking.extend(rules.peek().is_none().then_some(Asking { layer, rule: None }));
            self.asking.extend(rules.map(|hit| Asking { layer, rule: hit.origin }));
        }
    }

    fn cover<'f>(&mut self, rule: &'a Rule, check: &'a Check, counted: Counted<'f>) -> Counted<'f> {
        self.coverage.push(Coverage {
            rule_id: &rule.rule_id,
            detector: &check.detector,
            required: check.required,
            judged: counted.is_ok(),
            findings: counted.as_ref().map_or(0, Vec::len),
        });
        counted
    }

    pub fn decision(&self) -> Decision {
        self.layers.iter().map(|(_, decision)| *decision).max().unwrap_or_default()
    }

    /// Takes in a pass over the masked action.
    pub fn absorb_masked(&mut self, mut later: Self) {
        self.masks = std::mem::take(&mut later.masks);
        self.absorb(later);
    }

    /// Takes in a pass over a further reading. Returns whether one more rule now asks for approval.
    pub fn absorb_reading(&mut self, mut later: Self, reading: &Facts<'_>) -> bool {
        let coverage = std::mem::take(&mut later.coverage);
        let known = self.hits.len();
        self.absorb(later);
        let added = || self.hits.iter().skip(known).filter_map(|hit| hit.origin);
        let asks = added().any(|it| {
            (it.rule.verdict, it.rule.mode) == (Decision::RequireApproval, Mode::Enforce)
        });
        let detectors = added().flat_map(|it| &it.rule.check).map(|it| &it.detector);
        self.further_findings.extend(reading.scan().report(detectors, reading.scanned()));
        for entry in coverage {
            match self.coverage.iter_mut().find(|known| known.rule_id == entry.rule_id) {
                Some(known) if known.findings == 0 => known.findings = entry.findings,
                Some(_) => {}
                None => self.coverage.push(entry),
            }
        }
        asks
    }

    /// The other pass can only make this one stricter.
    fn absorb(&mut self, later: Self) {
        for ((_, decision), (_, later)) in self.layers.iter_mut().zip(later.layers) {
            *decision = later.max(*decision);
        }
        self.would_decision = self.would_decision.max(later.would_decision);
        self.asking.extend(later.asking);
        self.uses.extend(later.uses);
        self.unreadable = self.unreadable.take().or(later.unreadable);
        let identity =
            |hit: &Hit<'a>| (hit.origin.map(|it| std::ptr::from_ref(it.rule)), hit.verdict);
        let known: HashSet<_> = self.hits.iter().map(identity).collect();
        self.hits.extend(later.hits.into_iter().filter(|hit| !known.contains(&identity(hit))));
        self.skipped.extend(later.skipped);
    }

    /// Blocks where enforced rules have given a verdict that can't be carried out.
    pub fn block_for(&mut self, verdict: Decision) {
        for hit in
            self.hits.iter_mut().filter(|hit| (hit.verdict, hit.mode) == (verdict, Mode::Enforce))
        {
            hit.verdict = Decision::Block;
        }
        self.layers.iter_mut().for_each(|(_, decision)| *decision = Decision::Block);
        self.would_decision = Decision::Block;
    }
}

/// Any hit takes the default's place, except that masking is no reason to let an action through.
pub fn decide(hits: impl Iterator<Item = Decision>, default: Decision) -> Decision {
    match hits.max() {
        Some(Decision::Redact) => default.max(Decision::Redact),
        other => other.unwrap_or(default),
    }
}
