//! The answer to a proposal.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::detect::{Detection, Detector};
use crate::link::RuleRef;
use crate::model::builtin::Builtin;
use crate::model::rule::Control;
use crate::vocabulary::{Decision, Mode, Severity};

/// What the policy says about one action, and why.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Verdict<'a> {
    pub proposal_id: String,
    pub decision: Decision,
    /// What the decision would be with every shadow rule enforced.
    pub would_decision: Decision,
    /// From 0 to 100.
    pub blast_radius: u8,
    pub policy_hash: &'a str,
    pub engine_version: &'static str,
    /// A layer's `default_verdict` decided.
    pub default_applied: bool,
    /// The Approval for this action, in whatever state.
    pub approval_id: Option<String>,
    /// The Approval that let it through.
    pub via_approval: Option<String>,
    /// Present if a rule with `on_error: allow_unjudged` was skipped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unjudged: bool,
    /// Every rule that fired, sorted by id.
    pub hits: Vec<Hit<'a>>,
    /// The parameters to use in place of those proposed. Present if anything must be masked and the action is not blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked_params: Option<Arc<Value>>,
    /// The result to use in place of the one sent. Present if anything must be masked and the result is not withheld.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked_result: Option<Value>,
    /// What the detectors found: the first 100 of each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Detection>,
    /// One entry for each rule in scope that has a check.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<Coverage<'a>>,
}

impl Verdict<'_> {
    /// Turns REQUIRE_APPROVAL into what it would be had no enforced rule asked.
    pub fn approve(&mut self, approval_id: &str) {
        self.decision =
            if self.masked_params.is_some() { Decision::Redact } else { Decision::Allow };
        let shadows = self.hits.iter().filter(|hit| hit.mode == Mode::Shadow);
        if self.would_decision != Decision::Block {
            self.would_decision = shadows.map(|hit| hit.verdict).fold(self.decision, Decision::max);
        }
        self.via_approval = Some(approval_id.to_owned());
    }

    /// Adds a built-in hit that decides nothing.
    pub fn warn(&mut self, cause: Builtin, message: String) {
        self.hits.push(cause.hit(Decision::Allow, message));
        self.hits.sort_by_key(|hit| hit.rule_id);
    }

    pub fn block(&mut self, cause: Builtin, message: String) {
        (self.decision, self.would_decision) = (Decision::Block, Decision::Block);
        self.masked_params = None;
        self.hits.push(cause.hit(Decision::Block, message));
        self.hits.sort_by_key(|hit| hit.rule_id);
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Coverage<'a> {
    pub rule_id: &'a str,
    #[schemars(with = "String")]
    pub detector: &'a Detector,
    pub required: bool,
    /// False if the detector failed.
    pub judged: bool,
    /// How many of the detector's findings count for this rule.
    pub findings: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Hit<'a> {
    pub rule_id: &'a str,
    pub verdict: Decision,
    pub severity: Severity,
    pub mode: Mode,
    pub message: Cow<'a, str>,
    pub fix: Option<Cow<'a, str>>,
    pub compliance: &'a [Control],
    /// For a rule with `limit` or `after`: when it will stop firing for this action, if it will.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub retry_at: Option<Timestamp>,
    /// Absent for a built-in hit.
    #[serde(skip)]
    pub origin: Option<RuleRef<'a>>,
}

impl<'a> From<RuleRef<'a>> for Hit<'a> {
    fn from(origin: RuleRef<'a>) -> Self {
        let rule = origin.rule;
        Self {
            rule_id: &rule.rule_id,
            verdict: rule.verdict,
            severity: rule.severity,
            mode: rule.mode,
            message: Cow::Borrowed(&rule.message),
            fix: rule.fix.as_deref().map(Cow::Borrowed),
            compliance: &rule.compliance,
            retry_at: None,
            origin: Some(origin),
        }
    }
}

impl Builtin {
    pub(crate) fn hit(
        self,
        verdict: Decision,
        message: impl Into<Cow<'static, str>>,
    ) -> Hit<'static> {
        let (severity, mode, fix) = match self {
            Self::BudgetExhausted => {
                (Severity::High, Mode::Enforce, Some("Ask for a new or a larger budget."))
            }
            Self::Unattended => (
                Severity::High,
                Mode::Enforce,
                Some(
                    "Set principal.human_hash if a person is attending, or put a Mandate for this agent beside the policies.",
                ),
            ),
            Self::OutsideMandate => (
                Severity::High,
                Mode::Enforce,
                Some("Stay within the Mandate, or ask for one that covers this action."),
            ),
            Self::Denied => (Severity::High, Mode::Enforce, Some("Do not try this action again.")),
            Self::CannotBeShown => (
                Severity::High,
                Mode::Enforce,
                Some("Split it into smaller actions, and send any huge number as text."),
            ),
            Self::Unreadable | Self::Unavailable => (Severity::High, Mode::Enforce, None),
            Self::Stopped => {
                (Severity::Critical, Mode::Enforce, Some("Stop working, and tell a person."))
            }
            Self::CapCannotBind => (
                Severity::Medium,
                Mode::Shadow,
                Some(
                    "Write a rule with `limit`, whose `sum` is the parameter that holds the amount.",
                ),
            ),
            Self::Default => (Severity::Low, Mode::Enforce, None),
            Self::RuleSkipped => (
                Severity::Medium,
                Mode::Shadow,
                Some("Correct the rules named; `kuberein explain` gives the reasons in full."),
            ),
        };
        Hit {
            rule_id: self.id(),
            verdict,
            severity,
            mode,
            message: message.into(),
            fix: fix.map(Cow::Borrowed),
            compliance: &[],
            retry_at: None,
            origin: None,
        }
    }
}
