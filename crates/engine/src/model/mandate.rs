//! Standing permission for an agent to act with no human attending.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::action::budget::Caps;
use crate::action::proposal::Proposal;
use crate::model::applies_to::AppliesTo;
use crate::pattern::Glob;
use crate::time::Time;
use crate::vocabulary::{Environment, Kind};

/// What one ServiceAccount may do unattended, and for how long.
#[derive(Debug, JsonSchema)]
pub struct MandateSpec {
    /// The ServiceAccount, in this namespace, that it is issued to. Required.
    pub service_account: String,
    /// Why it was issued.
    pub purpose: Option<String>,
    /// The actions covered: every list given must hold. `{}` covers all. Required.
    pub allowed: Allowed,
    /// When it holds. Required.
    pub valid: Validity,
    /// How much it covers in all. A cap of 0, or none, is no cap.
    pub budget: Option<Caps>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Allowed {
    /// Kinds of action.
    pub kinds: Option<Vec<Kind>>,
    /// Globs, of which one must match the action's name.
    pub name_globs: Option<Vec<Glob>>,
    /// Globs, of which one must match the action's target.
    pub target_globs: Option<Vec<Glob>>,
    /// Environments.
    pub environments: Option<Vec<Environment>>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Validity {
    /// The first instant, in RFC 3339. Absent means at once.
    #[schemars(with = "Option<String>")]
    pub from: Option<Time>,
    /// The last instant, in RFC 3339. Required.
    #[schemars(with = "String")]
    pub until: Time,
}

/// A mandate as the evaluator takes it.
#[derive(Clone, Debug)]
pub struct Mandate {
    pub id: String,
    /// Tells it from an earlier one of the same name. Empty without a cluster.
    pub uid: String,
    /// `None` if nothing is capped.
    pub caps: Option<Caps>,
    /// `None` if it could not be read. It then covers nothing, and still binds its holder.
    pub(crate) terms: Option<Terms>,
}

#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub allowed: AppliesTo,
    pub valid: Validity,
    revoked_at: Option<Time>,
}

impl Mandate {
    pub fn new(name: &str, spec: Option<MandateSpec>) -> Self {
        let caps =
            spec.as_ref().and_then(|spec| spec.budget).filter(|caps| *caps != Caps::default());
        let terms = spec.map(|spec| Terms {
            allowed: spec.allowed.into(),
            valid: spec.valid,
            revoked_at: None,
        });
        Self { id: name.to_owned(), uid: String::new(), caps, terms }
    }

    /// The one that an action is charged to.
    pub fn covering<'a>(
        mandates: &'a [Self],
        proposal: &Proposal,
        now: Timestamp,
    ) -> Option<&'a Self> {
        mandates.iter().find(|mandate| mandate.objection(proposal, now).is_none())
    }

    /// Why it does not cover the action, if it does not.
    pub(crate) fn objection(&self, proposal: &Proposal, now: Timestamp) -> Option<Objection> {
        let Some(Terms { allowed, valid, revoked_at }) = &self.terms else {
            return Some(Objection::Unreadable);
        };
        if revoked_at.is_some_and(|revoked| revoked.0 <= now) {
            Some(Objection::Revoked)
        } else if let Some(from) = valid.from.filter(|from| now < from.0) {
            Some(Objection::NotYet(from))
        } else if now > valid.until.0 {
            Some(Objection::Expired(valid.until))
        } else {
            allowed.first_miss(proposal).map(Objection::Outside)
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Objection {
    #[error("has errors")]
    Unreadable,
    #[error("is revoked")]
    Revoked,
    #[error("starts at {0}")]
    NotYet(Time),
    #[error("ended at {0}")]
    Expired(Time),
    #[error("leaves it out of allowed.{0}")]
    Outside(&'static str),
}

impl From<Allowed> for AppliesTo {
    fn from(Allowed { kinds, name_globs, target_globs, environments }: Allowed) -> Self {
        Self { kinds, name_globs, target_globs, environments, adapters: None }
    }
}

/// The form that stands beside a proposal in the input of `kuberein check`.
impl<'de> Deserialize<'de> for Mandate {
    fn deserialize<D: Deserializer<'de>>(decoder: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Written {
            id: Option<String>,
            #[serde(default)]
            allowed: Allowed,
            valid: Validity,
            revoked_at: Option<Time>,
            #[serde(rename = "issued_by_hash")]
            _issued_by_hash: Option<String>,
            #[serde(rename = "for_agent")]
            _for_agent: Option<String>,
            #[serde(rename = "purpose")]
            _purpose: Option<String>,
        }

        let Written { id, allowed, valid, revoked_at, .. } = Written::deserialize(decoder)?;
        let terms = Terms { allowed: allowed.into(), valid, revoked_at };
        Ok(Self { terms: Some(terms), ..Self::new(id.as_deref().unwrap_or("mandate"), None) })
    }
}
