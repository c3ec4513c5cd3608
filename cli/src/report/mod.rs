//! What a record says in sum.

mod periods;
mod rules;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use kuberein_engine::{Builtin, Decision};
use kuberein_record::entry::{HitEntry, VerdictEntry};
pub use periods::{Period, Periods};
pub use rules::{KnownRules, UnusedRule};
use serde::Serialize;

use crate::records::caller_name;

/// The hits that are given in place of running the rules.
const BEFORE_RULES: [Builtin; 6] = [
    Builtin::Unattended,
    Builtin::OutsideMandate,
    Builtin::BudgetExhausted,
    Builtin::Stopped,
    Builtin::Unreadable,
    Builtin::Unavailable,
];

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    Rule,
    Caller,
    Control,
}

#[derive(Serialize)]
pub struct Report {
    pub by: GroupBy,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    pub total: u64,
    #[serde(flatten)]
    pub outcomes: Outcomes,
    pub lacked_mandate: u64,
    /// The actions that the rules ran on, and those among them for which none fired.
    pub judged: u64,
    pub no_rule_matched: u64,
    pub groups: Vec<Group>,
    /// `None` without policies.
    pub unused_rules: Option<Vec<UnusedRule>>,
    #[serde(skip)]
    pub periods: Periods,
}

#[derive(Default, Serialize)]
pub struct Group {
    pub key: String,
    /// A rule's name, if the policies have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub count: u64,
    #[serde(flatten)]
    pub outcomes: Outcomes,
}

#[derive(Default, Serialize)]
pub struct Outcomes {
    /// Those that really did not go ahead.
    pub stopped: u64,
    pub decisions: BTreeMap<Decision, u64>,
    pub would_decisions: BTreeMap<Decision, u64>,
}

impl Outcomes {
    pub fn would(&self, decision: Decision) -> u64 {
        self.would_decisions.get(&decision).copied().unwrap_or_default()
    }

    fn add(&mut self, verdict: &VerdictEntry<'_>, would: Decision) {
        self.stopped += u64::from(stops(verdict.effective_decision));
        *self.decisions.entry(verdict.decision).or_default() += 1;
        *self.would_decisions.entry(would).or_default() += 1;
    }
}

fn stops(decision: Decision) -> bool {
    decision >= Decision::RequireApproval
}

pub struct ReportBuilder<'a> {
    report: Report,
    groups: BTreeMap<String, Group>,
    rules: Option<KnownRules<'a>>,
}

impl<'a> ReportBuilder<'a> {
    pub fn new(by: GroupBy, rules: Option<KnownRules<'a>>) -> Self {
        let report = Report {
            by,
            first: None,
            last: None,
            total: 0,
            outcomes: Outcomes::default(),
            lacked_mandate: 0,
            judged: 0,
            no_rule_matched: 0,
            groups: Vec::new(),
            unused_rules: None,
            periods: Periods::default(),
        };
        Self { report, groups: BTreeMap::new(), rules }
    }

    pub fn add(&mut self, verdict: &VerdictEntry<'_>) {
        // A dry run did nothing, and a clean result would count its action twice.
        if verdict.dry_run || verdict.of_result && verdict.hits.is_empty() {
            return;
        }
        let (hits, would) = match &verdict.if_mandated {
            Some(it) => (&it.hits, it.would_decision),
            None => (&verdict.hits, verdict.would_decision),
        };
        let is_judged = !verdict.of_result && !hits.iter().any(is_before_rules);
        let is_unmatched = is_judged && hits.iter().all(|it| it.layer.is_none());
        let is_stopped = stops(verdict.effective_decision);

        let report = &mut self.report;
        report.first = Some(report.first.map_or(verdict.time, |it| it.min(verdict.time)));
        report.last = report.last.max(Some(verdict.time));
        report.total += 1;
        report.outcomes.add(verdict, would);
        report.lacked_mandate += u64::from(verdict.lacked_mandate());
        report.judged += u64::from(is_judged);
        report.no_rule_matched += u64::from(is_unmatched);
        let period = Period {
            total: 1,
            stopped: is_stopped.into(),
            would_stop: (!is_stopped && stops(would)).into(),
            judged: is_judged.into(),
            no_rule_matched: is_unmatched.into(),
        };
        report.periods.add(verdict.time, period);
        self.add_to_groups(verdict, would);
    }

    fn add_to_groups(&mut self, verdict: &VerdictEntry<'_>, would: Decision) {
        let (by, mut counted) = (self.report.by, BTreeSet::new());
        let mut add = |key: String, name: Option<&str>, would| {
            if counted.insert(key.clone()) {
                let group = self.groups.entry(key).or_default();
                group.name = group.name.take().or_else(|| name.map(str::to_owned));
                group.count += 1;
                group.outcomes.add(verdict, would);
            }
        };
        if by == GroupBy::Caller {
            add(caller_name(&verdict.caller), None, would);
        }
        for hit in verdict.all_hits() {
            let rule = self.rules.as_mut().and_then(|it| it.note_fired(&verdict.caller, hit));
            match by {
                GroupBy::Rule => {
                    let name = rule.map(|it| it.name.as_str()).or_else(|| builtin_name(hit));
                    // The row for the lack of a Mandate must not suppose one.
                    let would = if is_before_rules(hit) { Decision::Block } else { would };
                    add(hit.rule_id.to_string(), name, would);
                }
                GroupBy::Control => {
                    for it in rule.iter().flat_map(|it| &it.compliance) {
                        add(format!("{}:{}", it.framework, it.control), None, would);
                    }
                }
                GroupBy::Caller => {}
            }
        }
    }

    /// Also returns the ids of rules that fired and are not in the policies.
    pub fn finish(self) -> (Report, BTreeSet<String>) {
        let mut groups: Vec<_> =
            self.groups.into_iter().map(|(key, it)| Group { key, ..it }).collect();
        groups.sort_by_key(|it| std::cmp::Reverse(it.count));
        let (unused_rules, unknown) = self.rules.map(KnownRules::finish).unzip();
        (Report { groups, unused_rules, ..self.report }, unknown.unwrap_or_default())
    }
}

fn is_before_rules(hit: &HitEntry<'_>) -> bool {
    hit.layer.is_none() && BEFORE_RULES.iter().any(|it| it.id() == hit.rule_id)
}

fn builtin_name(hit: &HitEntry<'_>) -> Option<&'static str> {
    Some(match Builtin::from_word(&hit.rule_id).filter(|_| hit.layer.is_none())? {
        Builtin::BudgetExhausted => "The budget has run out",
        Builtin::Unattended => "No Mandate and no human",
        Builtin::OutsideMandate => "Outside every Mandate",
        Builtin::Default => "The default verdict",
        Builtin::RuleSkipped => "A rule could not be evaluated",
        Builtin::Denied => "An approver said no",
        Builtin::CannotBeShown => "Can't be shown to an approver",
        Builtin::Unreadable => "The action could not be read",
        Builtin::Unavailable => "The rules could not be had",
        Builtin::Stopped => "A Stop",
        Builtin::CapCannotBind => "A Mandate's cap can't bind",
    })
}
