//! The Kuberein policy language, with no I/O, clock or Kubernetes in it.
//!
//! A policy's spec is [`compile`]d to a [`Source`]. Sources are joined in a [`Layer`], and layers
//! are linked in a [`Stack`], which has a hash and can [`evaluate`] the [`Facts`] of an action.

mod applies_to;
mod cel;
mod claim;
mod compile;
mod derived;
pub mod detect;
pub mod document;
mod evaluate;
mod explain;
mod facts;
mod field;
mod finding;
pub mod json;
mod judge;
mod library;
mod link;
mod mandate;
mod namespace;
mod offline;
mod pass;
mod pattern;
mod place;
mod predicate;
mod proposal;
pub mod replay;
mod rollout;
mod rule;
mod schema;
mod scope;
mod source;
mod testing;
pub mod text;
mod time;
mod verdict;
mod vocabulary;

pub use applies_to::AppliesTo;
pub use cel::Caller;
pub use claim::{Claim, Claimed, Envelope, MAX_BODY_BYTES, MAX_BODY_DEPTH, Refusal, Vouched};
pub use compile::{
    NonNullKey, Owner, Purpose, Setting, check_spellings, compile, compile_mandate, compile_tests,
    policy_nulls,
};
pub use derived::{Budget, Caps, Factor, History};
pub use evaluate::{Evaluation, evaluate, evaluate_both, external_detectors};
pub use explain::{Explanation, Outcome, RuleTrace, explain};
pub use facts::{Circumstances, Facts, Reading};
pub use field::field_paths;
pub use finding::{Code, Finding, Level, has_errors};
pub use library::{Libraries, Library, MAX_LIBRARIES, Remote, imported, remotes};
pub use link::{Blamed, Difference, Direction, Layer, LayerKind, RuleRef, Stack};
pub use mandate::{Mandate, MandateSpec};
pub use namespace::{ENVIRONMENT_LABEL, Labels, NAME_LABEL, environment_of, known_environment};
pub use offline::OfflineContext;
pub use pass::{Asking, Skipped};
pub use pattern::{Glob, fixed as fixed_regex};
pub use place::{Place, Step};
pub use predicate::Trace;
pub use proposal::{Action, BlastRadiusHints, CostEstimate, Proposal};
pub use rollout::{Rollout, Stage};
pub use rule::{Amendment, Approval, Change, Rule};
pub use schema::{PolicySpec, editor_schema};
pub use scope::Scope;
pub use source::{Source, without_rollout};
pub use testing::{Case, CaseResult, run_cases};
pub use time::{Duration, Time};
pub use verdict::{Builtin, Hit, Verdict};
pub use vocabulary::{
    Decision, Enforcement, Environment, Kind, Mode, OnError, Reach, Severity, Unseen,
};
