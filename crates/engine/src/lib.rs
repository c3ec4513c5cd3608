//! The Kuberein policy language, with no I/O, clock or Kubernetes in it.
//!
//! A policy's spec is [`compile`]d to a [`Source`]. Sources are joined in a [`Layer`], and layers
//! are linked in a [`Stack`], which has a hash and can [`evaluate`] the [`Facts`] of an action.
//!
//! Each folder imports only from those before it:
//! `pattern`, `json`, `document`; `action`, `detect`, `counts`; `predicate`, `cel`; `model`; `facts`, `compile`;
//! `link`; `eval`, `diff`; `load`, `replay`.

mod action;
mod cel;
mod compile;
pub mod counts;
pub mod detect;
mod diff;
pub mod document;
mod eval;
mod facts;
mod finding;
pub mod json;
mod limits;
mod link;
mod load;
mod model;
mod pattern;
mod place;
mod predicate;
pub mod replay;
pub mod text;
mod time;
mod vocabulary;
mod warm_up;

pub use action::budget::{Budget, Caps};
pub use action::caller::Caller;
pub use action::derived::History;
pub use action::fields::field_paths;
pub use action::proposal::{Action, BlastRadiusHints, CostEstimate, Proposal};
pub use compile::blanks::{NonNullKey, policy_nulls};
pub use compile::heading::Owner;
pub use compile::mandate::compile_mandate;
pub use compile::spelling::check_spellings;
pub use compile::stop::compile_stop;
pub use diff::{Difference, Direction};
pub use eval::always_blocked::is_always_blocked;
pub use eval::evaluate::{
    Evaluation, could_mask, evaluate, evaluate_both, evaluate_within, external_detectors,
};
pub use eval::explain::{Explanation, RuleOutcome, RuleTrace, explain};
pub use eval::pass::{Asking, Skipped};
pub use eval::result::checks_result;
pub use eval::verdict::{Hit, Verdict};
pub use facts::claim::{Claim, ClaimedFields, InvalidProposal, VerifiedCaller};
pub use facts::envelope::Envelope;
pub use facts::offline::OfflineContext;
pub use facts::{ActionResult, DecisionContext, Facts, Reading, Unreadable};
pub use finding::{Code, Finding, Level, UNKNOWN_KEY, has_errors};
pub use limits::{MAX_BODY_BYTES, MAX_BODY_DEPTH, MAX_RESULT_BYTES};
pub use link::{Layer, Linked, RuleRef, SourceFinding, Stack, WorkLimit};
pub use load::cases::compile_tests;
pub use load::compiler::{CompileOptions, Purpose, compile};
pub use load::schema::{PolicySpec, editor_schema};
pub use load::testing::{Case, run_cases};
pub use model::applies_to::AppliesTo;
pub use model::builtin::Builtin;
pub use model::capabilities::has_capability;
pub use model::library::{Libraries, Library, MAX_LIBRARIES, Remote, imported, remotes};
pub use model::mandate::{Mandate, MandateSpec};
pub use model::namespace::{
    ENVIRONMENT_LABEL, Labels, NAME_LABEL, environment_of, known_environment,
};
pub use model::rollout::{Rollout, Stage};
pub use model::rule::{Amendment, AppliedAmendment, Approval, Change, Rule};
pub use model::scope::Scope;
pub use model::source::{CaseResult, Source, without_rollout};
pub use model::stop::{Stop, StopSpec};
pub use pattern::{Glob, fixed as fixed_regex};
pub use place::{Place, Step};
pub use predicate::Trace;
pub use time::{Duration, Time, later};
pub use vocabulary::{
    Decision, Enforcement, Environment, Kind, LayerKind, Mode, OnError, Reach, Severity, Subject,
    Unseen,
};
pub use warm_up::warm_up;
