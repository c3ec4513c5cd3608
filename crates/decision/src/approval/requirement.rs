//! Who must approve an action under the rules now in force.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use kuberein_engine::{Approval, Asking, Evaluation, later};

use super::model::{ApprovalRequest, RequiredDecision};

pub struct Requirement {
    /// One for each person that each distinct set of approvers in each layer must give.
    pub asks: Vec<RequiredDecision>,
    pub expires_at: Timestamp,
}

impl Requirement {
    /// `fallback` decides for a rule that names nobody.
    pub fn new(evaluation: &Evaluation<'_>, fallback: Option<&String>, now: Timestamp) -> Self {
        let (mut asks, mut timeout) = (Vec::new(), Duration::MAX);
        for layer in evaluation.asking.chunk_by(|one, other| one.layer == other.layer) {
            // The most severe rule comes first. It sets the layer's timeout, window and escalation.
            let leading = layer.first().and_then(terms);
            let own_timeout = leading.and_then(|it| it.timeout.as_ref()).map(|it| it.length);
            timeout = timeout.min(own_timeout.unwrap_or(Approval::DEFAULT_TIMEOUT));
            asks.extend(asks_of_layer(layer, fallback, now));
        }
        Self { asks, expires_at: later(now, timeout) }
    }

    pub fn approvers(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.asks.iter().flat_map(|ask| &ask.approvers).collect();
        names.into_iter().cloned().collect()
    }

    /// Whether an existing request still satisfies the rules: for each required decision, it has
    /// one in the same layer that names no other approvers, and needs as many people.
    pub fn is_met_by(&self, request: &ApprovalRequest) -> bool {
        let within = |then: &[String], now: &[String]| then.iter().all(|name| now.contains(name));
        let people = |ask: &RequiredDecision| {
            self.asks.iter().filter(|it| it.group.is_some() && it.group == ask.group).count()
        };
        self.asks.iter().all(|now| {
            request.asks.iter().any(|then| {
                then.layer() == now.layer()
                    && request.group_of(then).count() >= people(now)
                    && within(&then.approvers, &now.approvers)
                    && within(&then.escalate_to, &now.escalate_to)
            })
        })
    }

    pub fn window_max(&self) -> Duration {
        RequiredDecision::shortest_window(&self.asks)
    }
}

fn asks_of_layer(
    layer: &[Asking<'_>],
    fallback: Option<&String>,
    now: Timestamp,
) -> Vec<RequiredDecision> {
    let leading = layer.first().and_then(terms);
    let severity = |asking: &Asking<'_>| asking.rule.map(|it| it.rule.severity);
    let most_severe = layer.iter().filter(|it| Some(severity(it)) == layer.first().map(severity));
    let window_of =
        |asking| terms(asking).and_then(|it| it.window_max.as_ref()).map(|it| it.length);
    let window_max =
        most_severe.map(|it| window_of(it).unwrap_or(Approval::DEFAULT_WINDOW_MAX)).min();
    let (mut sets, mut positions) = (Vec::new(), BTreeMap::new());
    for asking in layer {
        let (ask, count) = (
            ask(asking, leading, window_max.unwrap_or_default(), fallback, now),
            asking.rule.map_or(1, |it| it.rule.approver_count()),
        );
        let position =
            *positions.entry(BTreeSet::from_iter(ask.approvers.clone())).or_insert(sets.len());
        match sets.get_mut(position) {
            // Only those whom both rules name may stand in for the further people.
            Some((known, most)) if count > *most => {
                *known = escalating_as_both(known, &ask);
                *most = count;
            }
            Some(_) => {}
            None => sets.push((ask, count)),
        }
    }
    let mut asks = Vec::new();
    for (ask, count) in sets {
        let name =
            |number| if number == 1 { ask.name.clone() } else { format!("{}-{number}", ask.name) };
        let group = (count > 1).then(|| name(asks.len() + 1));
        for _ in 0..count {
            asks.push(RequiredDecision {
                name: name(asks.len() + 1),
                group: group.clone(),
                ..ask.clone()
            });
        }
    }
    asks
}

fn escalating_as_both(one: &RequiredDecision, other: &RequiredDecision) -> RequiredDecision {
    let mut both = one.clone();
    both.escalate_to.retain(|name| other.escalate_to.contains(name));
    both.escalate_at =
        one.escalate_at.max(other.escalate_at).filter(|_| !both.escalate_to.is_empty());
    both
}

fn terms<'a>(asking: &Asking<'a>) -> Option<&'a Approval> {
    asking.rule?.rule.approval.as_ref()
}

fn ask(
    asking: &Asking<'_>,
    leading: Option<&Approval>,
    window_max: Duration,
    fallback: Option<&String>,
    now: Timestamp,
) -> RequiredDecision {
    let own = terms(asking);
    let named = own.map(|it| it.approvers.clone()).filter(|named| !named.is_empty());
    // Only a rule's own `escalate_to` may stand in for its approvers, and no sooner than it says.
    let wait = |terms: Option<&Approval>| Some(terms?.escalate_after.as_ref()?.length);
    let wait = wait(leading).zip(wait(own)).map(|(leading, own)| leading.max(own));
    RequiredDecision {
        name: asking.layer.as_str().to_owned(),
        group: None,
        approvers: named.unwrap_or_else(|| fallback.into_iter().cloned().collect()),
        escalate_to: wait.and_then(|_| own?.escalate_to.clone()).unwrap_or_default(),
        escalate_at: wait.map(|wait| later(now, wait)),
        window_max_seconds: window_max.as_secs() as i64,
    }
}
