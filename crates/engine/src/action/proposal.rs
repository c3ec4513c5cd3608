//! An action that an agent wants to take, as rules see it.

use std::sync::Arc;

use crate::json;
use crate::limits::MAX_BODY_DEPTH;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::action::field::fields;
use crate::vocabulary::{Enforcement, Environment, Kind, Mode, Reach};

/// An action that an agent wants to take.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Proposal {
    /// Comes back as the verdict's `proposal_id`. Generated if absent.
    #[serde(default)]
    pub id: String,
    /// When it was proposed, in RFC 3339. A server uses its own clock.
    #[serde(default, deserialize_with = "time_text")]
    pub ts: String,
    #[serde(default = "schema_version", deserialize_with = "known_version")]
    pub schema_version: String,
    #[serde(default)]
    pub principal: Principal,
    pub action: Action,
    #[serde(default)]
    pub context: Context,
}

/// Who is acting.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Principal {
    /// In a cluster, the id of the bearer token.
    pub token_jti: Option<String>,
    /// The person attending. In a cluster it counts only if the caller may `attest`.
    pub human_hash: Option<String>,
    /// The agents that delegated this action, first to last.
    pub agent_chain: Vec<String>,
    /// In a cluster, the name of the Mandate that covers the action.
    pub mandate_id: Option<String>,
    pub client_fingerprint: Option<String>,
}

/// What would be done.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Action {
    pub kind: Kind,
    /// The tool, command or operation, such as `pg.execute_sql`.
    pub name: String,
    /// What it acts on, such as `db:prod/orders`.
    pub target: String,
    pub params_hash: Option<String>,
    /// The arguments, in any shape.
    #[serde(default, deserialize_with = "object")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub params_redacted: Option<Arc<Value>>,
    /// The HTTP method, where there is one.
    pub method: Option<String>,
}

/// Where and why.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Context {
    /// In a cluster the namespace decides, and a caller can only add a stricter one.
    pub environment: Environment,
    pub adapter: String,
    /// In a cluster, the caller's user name.
    pub adapter_id: Option<String>,
    pub enforcement: Enforcement,
    /// A server puts its own mode here.
    pub mode: Option<Mode>,
    pub tags: Vec<String>,
    pub intent: Option<String>,
    pub summary: String,
    /// The folder that the agent works in, as an absolute path. The default is that of a `cwd:` target.
    pub workspace: Option<String>,
    pub cost_estimate: CostEstimate,
    pub blast_radius_hints: BlastRadiusHints,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct CostEstimate {
    pub tokens: u64,
    pub money_cents: u64,
    pub currency: String,
    pub known: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct BlastRadiusHints {
    pub writes: bool,
    pub deletes: bool,
    pub scope: Reach,
}

fields!(Proposal { id, ts, schema_version, principal, action, context });
fields!(Principal { token_jti, human_hash, agent_chain, mandate_id, client_fingerprint });
fields!(Action { kind, name, target, params_hash, params_redacted, method });
fields!(Context {
    environment,
    adapter,
    adapter_id,
    enforcement,
    mode,
    tags,
    intent,
    summary,
    workspace,
    cost_estimate,
    blast_radius_hints
});
fields!(CostEstimate { tokens, money_cents, currency, known });
fields!(BlastRadiusHints { writes, deletes, scope });

impl Proposal {
    /// One with nothing but an action, and every other field at its default.
    pub fn of(action: Action) -> Self {
        Self {
            id: String::new(),
            ts: String::new(),
            schema_version: schema_version(),
            principal: Principal::default(),
            action,
            context: Context::default(),
        }
    }
}

impl Action {
    pub fn params(&self) -> Option<&Value> {
        self.params_redacted.as_deref()
    }
}

impl Default for Context {
    fn default() -> Self {
        Self {
            environment: Environment::default(),
            adapter: "api/1".to_owned(),
            adapter_id: None,
            enforcement: Enforcement::default(),
            mode: None,
            tags: Vec::new(),
            intent: None,
            summary: String::new(),
            workspace: None,
            cost_estimate: CostEstimate::default(),
            blast_radius_hints: BlastRadiusHints::default(),
        }
    }
}

impl Default for CostEstimate {
    fn default() -> Self {
        Self { tokens: 0, money_cents: 0, currency: "USD".to_owned(), known: true }
    }
}

fn schema_version() -> String {
    "1.0".to_owned()
}

fn known_version<'de, D: Deserializer<'de>>(decoder: D) -> Result<String, D::Error> {
    let version = String::deserialize(decoder)?;
    if !version.starts_with("1.") {
        return Err(serde::de::Error::custom("must be a 1.x version, such as \"1.0\""));
    }
    Ok(version)
}

fn time_text<'de, D: Deserializer<'de>>(decoder: D) -> Result<String, D::Error> {
    let text = String::deserialize(decoder)?;
    crate::time::Time::parse(&text).map_err(serde::de::Error::custom)?;
    Ok(text)
}

fn object<'de, D: Deserializer<'de>>(decoder: D) -> Result<Option<Arc<Value>>, D::Error> {
    // The proposal and its action are the two levels above.
    match json::strict_value(decoder, MAX_BODY_DEPTH - 2)? {
        object @ Value::Object(_) => Ok(Some(Arc::new(object))),
        _ => Err(serde::de::Error::custom("must be an object")),
    }
}
