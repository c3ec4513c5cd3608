//! A compiled rule, and the changes that can be made to one.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::action::field::HISTORY;
use crate::cel::Match;
use crate::detect::{Check, CheckScope};
use crate::json::canonical;
use crate::limits::READING_WEIGHT;
use crate::model::applies_to::AppliesTo;
use crate::model::counting::{After, Limit};
use crate::model::template::Template;
use crate::pattern::{Glob, Pattern};
use crate::predicate::{Condition, Leaf, Predicate, Test, When};
use crate::time::{Duration, Time};
use crate::vocabulary::{Decision, LayerKind, Mode, OnError, Severity, Subject};

/// Serialises to exactly what the policy hash covers.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(description = "A rule, or a change to one.")]
pub struct Rule {
    /// A stable id in capitals, such as DB-001 or SEC-NET-002. Required.
    pub rule_id: String,
    /// A short title. Required.
    pub name: String,
    /// What the agent is told when the rule fires. Required.
    pub message: String,
    /// Required. Only a rule with a check can REDACT.
    #[schemars(with = "String", extend("enum" = ["BLOCK", "REQUIRE_APPROVAL", "REDACT"]))]
    pub verdict: Decision,
    /// For reports. It never changes a verdict, but the most severe rule that asks sets an approval's timeout, window and escalation. The default is MEDIUM.
    pub severity: Severity,
    /// A shadow rule is evaluated and reported but does not decide. The default is enforce.
    pub mode: Mode,
    /// Which actions the rule looks at. Every list given must hold; an absent list means any.
    pub applies_to: AppliesTo,
    /// The condition under which it fires. Absent means always.
    #[schemars(with = "When")]
    pub when: Option<Arc<Predicate>>,
    /// Who may approve, and for how long.
    pub approval: Option<Approval>,
    /// What the agent can do instead.
    pub fix: Option<String>,
    /// The controls that the rule serves.
    pub compliance: Vec<Control>,
    /// Switches the rule off. Needs a reason. With only a rule_id, it switches off a rule defined elsewhere.
    pub disabled: bool,
    /// Why the rule is disabled.
    pub reason: Option<String>,
    /// A CEL expression that must be true for the rule to apply. It sees no parameter's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub r#match: Option<Arc<Match>>,
    /// A detector that must find something in the parameters, or in the result, for the rule to fire.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Check")]
    pub check: Option<Arc<Check>>,
    /// What happens if the rule can't be evaluated. The default is continue_unjudged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_error: Option<OnError>,
    /// Makes the rule fire only for an action beyond this many, or this much, in a sliding window.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Limit")]
    pub limit: Option<Arc<Limit>>,
    /// Makes the rule fire only if the caller was recently allowed to do another action.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "After")]
    pub after: Option<Arc<After>>,
    /// The last instant, in RFC 3339, at which this rule, override or disable has any effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub until: Option<Time>,
    /// Present if an override or a disable of it has an `until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub reverts: Option<Reversion>,
    /// Who decided to disable the rule.
    #[serde(skip_serializing)]
    pub disabled_by: Option<String>,
    /// Lets a lower layer soften, narrow or disable the rule. The default is false.
    #[serde(skip_serializing)]
    pub overridable: bool,
    /// Links to the reasons for the rule.
    #[serde(skip_serializing)]
    pub references: Vec<String>,
    /// What `when` was made from, if the rule has parameters.
    #[serde(skip)]
    pub template: Option<Arc<Template>>,
    /// The digest of the library that defines it.
    #[serde(skip)]
    pub library: Option<String>,
    /// The overrides and disables that have made it what it is, in order.
    #[serde(skip)]
    pub amendments: Vec<Arc<AppliedAmendment>>,
}

#[derive(Debug)]
pub struct AppliedAmendment {
    /// The layer that has the entry.
    pub layer: LayerKind,
    /// The position of its source in that layer.
    pub source: usize,
    pub amendment: Amendment,
}

/// What a rule becomes once a change to it has ended.
#[derive(Clone, Debug, Serialize)]
pub struct Reversion {
    pub after: Time,
    pub to: Arc<Rule>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Approval {
    /// The users and groups who may approve.
    pub approvers: Vec<String>,
    /// How many different people among them must approve. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
    /// How long a request waits. The default is 15m.
    pub timeout: Option<Duration>,
    /// The longest window that an approver can grant. The default is 1h; 0s allows single uses only.
    pub window_max: Option<Duration>,
    /// Who may also approve once escalate_after has passed.
    pub escalate_to: Option<Vec<String>>,
    /// How long a request waits before it escalates.
    pub escalate_after: Option<Duration>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Control {
    /// A framework, such as eu_ai_act or soc2.
    pub framework: String,
    /// The article or control within it.
    pub control: String,
}

/// An entry that changes a rule defined elsewhere.
#[derive(Clone, Debug, Serialize)]
pub struct Amendment {
    pub rule_id: String,
    pub change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Change {
    Disable { reason: String, by: Option<String> },
    Override { enables: bool, keys: Box<Override> },
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Override {
    /// A softer one: REQUIRE_APPROVAL or, for a rule with a check, REDACT.
    #[schemars(with = "String")]
    pub verdict: Option<Decision>,
    /// shadow in place of enforce.
    #[schemars(with = "String")]
    pub mode: Option<Mode>,
    /// Replaces applies_to whole, and must be no wider on any axis.
    pub applies_to: Option<AppliesTo>,
    /// Replaces approval whole. Only in the rule's own layer.
    pub approval: Option<Approval>,
    /// Only in the rule's own layer.
    pub severity: Option<Severity>,
    /// New values for the rule's parameters, each checked against its schema.
    pub parameters: Map<String, Value>,
    /// The last instant of the override, in RFC 3339. It may also stand beside `override`.
    #[serde(skip_serializing)]
    #[schemars(with = "String")]
    pub until: Option<Time>,
}

impl Approval {
    pub const DEFAULT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(15 * 60);
    pub const DEFAULT_WINDOW_MAX: std::time::Duration = std::time::Duration::from_secs(3600);

    pub(crate) fn names_approvers(approval: Option<&Self>) -> bool {
        approval.is_some_and(|it| !it.approvers.is_empty())
    }
}

impl Rule {
    /// The rule as it stands at this time.
    pub fn at(&self, now: Timestamp) -> &Self {
        match &self.reverts {
            Some(reversion) if now > reversion.after.0 => reversion.to.at(now),
            _ => self,
        }
    }

    /// Itself, and each rule that it becomes in turn.
    pub fn variants(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| it.reverts.as_ref().map(|it| &*it.to))
    }

    /// Whether it asks for approval where its layer would otherwise block.
    pub fn softens(&self, default: Decision) -> bool {
        (self.verdict, default) == (Decision::RequireApproval, Decision::Block)
    }

    pub fn is_over(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| now > until.0)
    }

    /// How many different people must approve.
    pub fn approver_count(&self) -> u32 {
        self.approval.as_ref().and_then(|it| it.count).unwrap_or(1)
    }

    pub(crate) fn judges(&self, subject: Subject) -> bool {
        let scope = self.check.as_ref().map(|it| it.scope).unwrap_or_default();
        match subject {
            Subject::Action => scope != CheckScope::Result,
            Subject::Result => scope != CheckScope::Params,
        }
    }

    pub fn depends_on_earlier_actions(&self) -> bool {
        self.limit.is_some() || self.after.is_some()
    }

    /// A rule that fires for the actions which its `after` describes.
    pub(crate) fn trigger(&self) -> Option<Self> {
        let After { applies_to, when, .. } = self.after.as_deref()?;
        Some(Self {
            applies_to: applies_to.clone(),
            when: when.clone(),
            verdict: Decision::Block,
            r#match: None,
            check: None,
            limit: None,
            after: None,
            reverts: None,
            ..self.clone()
        })
    }

    pub(crate) fn in_mode(&self, mode: Mode) -> Self {
        let reverts = self
            .reverts
            .as_ref()
            .map(|it| Reversion { after: it.after, to: it.to.in_mode(mode).into() });
        Self { mode, reverts, ..self.clone() }
    }

    /// Whether the two would decide alike, in every layer.
    pub fn same_as(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.same_beyond_hash(other) && canonical(self) == canonical(other)
    }

    /// Compares what the policy hash leaves out and a lower layer can still tell.
    pub(crate) fn same_beyond_hash(&self, other: &Self) -> bool {
        self.overridable == other.overridable
            && canonical(&self.template) == canonical(&other.template)
    }

    /// Equal for two rules that fire for the same actions.
    pub(crate) fn conditions(&self) -> String {
        canonical(&(
            &self.applies_to,
            &self.when,
            &self.r#match,
            &self.check,
            self.on_error,
            self.disabled,
            (&self.limit, &self.after, self.until, &self.reverts),
        ))
    }

    /// Whether the two are one library's rule, come by two ways.
    pub(crate) fn is_same_import(&self, other: &Self) -> bool {
        self.library.is_some() && self.library == other.library && self.same_as(other)
    }

    /// What it decides if it can't be evaluated.
    pub(crate) fn verdict_on_error(&self) -> Option<Decision> {
        (self.on_error == Some(OnError::Block)).then_some(Decision::Block)
    }

    pub(crate) fn is_enforced(&self) -> bool {
        !self.disabled && self.mode == Mode::Enforce
    }

    /// The fields that its `when` and its `match` read, possibly with repeats.
    pub fn fields_read(&self) -> impl Iterator<Item = &str> {
        let of_match = self.r#match.iter().flat_map(|cel| cel.variables.iter().copied());
        let paths = self.parts().flat_map(Condition::paths);
        paths.map(|path| path.field.path.as_str()).chain(of_match)
    }

    pub(crate) fn lacks_approvers(&self) -> bool {
        self.verdict == Decision::RequireApproval
            && !Approval::names_approvers(self.approval.as_ref())
    }

    pub(crate) fn reads_history(&self) -> bool {
        !self.disabled && self.fields_read().any(|it| it.starts_with(HISTORY))
    }

    /// The most work that one byte of the five lists can cause. It is zero if the rule reads none.
    pub(crate) fn list_weight(&self) -> u64 {
        let on_lists = self.parts().filter(|it| it.reads_a_list());
        on_lists.map(|it| it.leaf().map_or(1, Leaf::weight)).sum()
    }

    /// The most work that one byte of a proposal can cause, apart from that.
    pub(crate) fn weight(&self) -> u64 {
        let others =
            self.r#match.iter().map(|cel| cel.weight()).chain(self.check.iter().map(|_| 8));
        let reads_own_list = self.parts().any(|it| {
            it.reads_a_list() && matches!(it, Condition::Some(some) if some.from.is_some())
        });
        let of_own_lists = if reads_own_list { self.list_weight() * READING_WEIGHT } else { 0 };
        self.parts()
            .filter(|it| !it.reads_a_list())
            .map(|it| it.leaf().map_or(1, Leaf::weight))
            .chain([of_own_lists])
            .chain(self.applies_to.globs().map(Glob::weight))
            .chain(others)
            .sum()
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &Arc<Pattern>> {
        let of_when = self.leaves().filter_map(|leaf| {
            if let Test::Regex(pattern) = &leaf.test { Some(pattern) } else { None }
        });
        of_when.chain(self.r#match.iter().flat_map(|cel| &cel.patterns))
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = &Leaf> {
        self.parts().filter_map(Condition::leaf)
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = Condition<'_>> {
        let of_after = self.after.iter().flat_map(|it| &it.when);
        self.when.iter().chain(of_after).flat_map(|when| when.conditions())
    }
}
