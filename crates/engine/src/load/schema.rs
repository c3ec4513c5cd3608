//! A policy as people write it. These types exist for their schema, from which the resource
//! definitions and the editors' schema are made; `compile` reads the real thing.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Map, Value, json};

use crate::load::testing::Expect;
use crate::model::mandate::MandateSpec;
use crate::model::rollout::Rollout;
use crate::model::rule::{Override, Rule};
use crate::model::source::Profile;
use crate::model::stop::StopSpec;
use crate::model::template::Parameter;

/// A policy: the same text as a plain policy file.
#[derive(JsonSchema)]
pub struct PolicySpec {
    /// Rules, overrides of rules, and entries that disable or enable rules. Order does not matter.
    pub rules: Vec<RuleEntry>,
    /// What this layer decides when none of its enforced rules fires. The default is ALLOW.
    #[schemars(extend("enum" = ["ALLOW", "REQUIRE_APPROVAL", "BLOCK"]))]
    pub default_verdict: String,
    /// Makes a Policy apply to this ServiceAccount alone, as its application layer.
    pub service_account: String,
    /// A reverse-domain name, such as com.example.baseline. A library must have one.
    pub name: String,
    /// A SemVer version, such as 1.4.0. A library must have one.
    pub version: String,
    /// A library is compiled and tested, and enforces nothing until a policy imports it.
    pub library: bool,
    /// Libraries whose rules become this policy's own.
    pub imports: Vec<Import>,
    /// Named selections of this policy's rules.
    pub profiles: BTreeMap<String, Profile>,
    /// The one of `profiles` to enforce or, in a library, to export by default.
    pub profile: String,
    /// Cases that must pass before the policy takes effect.
    pub tests: Tests,
    /// Tries this revision beside the one in force. Remove the key to promote it.
    pub rollout: Rollout,
}

#[derive(JsonSchema)]
pub struct RuleEntry {
    #[serde(flatten)]
    pub rule: Rule,
    /// Values that `when` uses as `{$param: NAME}`, and that an override may replace.
    pub parameters: BTreeMap<String, Parameter>,
    /// Softens or narrows the rule with this rule_id, defined elsewhere.
    pub r#override: Override,
    /// Switches on the rule with this rule_id, which was shipped disabled.
    pub enabled: bool,
}

#[derive(JsonSchema)]
pub struct Import {
    /// The library's name. Required.
    pub name: String,
    /// The library's digest, which alone selects it. Required.
    pub digest: String,
    /// Checked against the library's.
    pub version: String,
    /// One of the library's profiles.
    pub profile: String,
    /// The signed artefact to fetch it from, such as registry.example.com/policies/baseline:1.4.0.
    pub oci: String,
}

#[derive(JsonSchema)]
pub struct Tests {
    /// The proposal that each case's patch is laid over.
    pub base: Map<String, Value>,
    /// Mandates that cases can name.
    pub mandates: Map<String, Value>,
    /// Required.
    pub cases: Vec<TestCase>,
}

#[derive(JsonSchema)]
pub struct TestCase {
    /// Required, and unique.
    pub id: String,
    /// Laid over `base`: maps merge, and lists are replaced.
    pub patch: Map<String, Value>,
    /// A whole proposal, in place of a patch.
    pub proposal: Map<String, Value>,
    /// The name of one of `mandates`, or a mandate.
    pub mandate: Value,
    /// Caps, and the use made of them.
    pub budget: Map<String, Value>,
    /// calls_24h and blocks_24h.
    pub history: Map<String, Value>,
    /// namespace, service_account and namespace_labels. In a file of cases, they also select the layers.
    pub caller: Map<String, Value>,
    /// The time, in RFC 3339. The default is 2026-06-01T12:00:00Z.
    pub now: String,
    /// Decides it as if a gateway, admission or a hook had built it, so that "500" also counts as 500.
    pub from_adapter: bool,
    /// Actions that were let through before this one, for rules with limit or after.
    pub earlier: Vec<EarlierCase>,
    /// What the action returned. The case then tests the checks whose scope is result or both.
    pub result: Value,
    /// Required.
    pub expect: Expect,
}

#[derive(JsonSchema)]
pub struct EarlierCase {
    /// When it was let through, in RFC 3339. Required.
    pub at: String,
    /// Laid over `base`.
    pub patch: Map<String, Value>,
    /// A whole proposal, in place of a patch.
    pub proposal: Map<String, Value>,
    /// How many such actions there were. The default is 1.
    pub times: u64,
    /// Another account of the namespace, if that is who did it.
    pub service_account: String,
}

/// For editors: a manifest, a plain policy or a list of rules. It knows the keys; lint knows the rest.
pub fn editor_schema() -> Value {
    let close = RecursiveTransform(|schema: &mut schemars::Schema| {
        if schema.get("properties").is_some() {
            schema.remove("required");
            schema.insert("additionalProperties".to_owned(), false.into());
        }
    });
    let mut generator = SchemaSettings::draft07().with_transform(close).into_generator();
    let (policy, mandate) =
        (generator.subschema_for::<PolicySpec>(), generator.subschema_for::<MandateSpec>());
    let (rules, stop) =
        (generator.subschema_for::<Vec<RuleEntry>>(), generator.subschema_for::<StopSpec>());
    let manifest = json!({
        "if": {"properties": {"kind": {"const": "Mandate"}}},
        "then": {"properties": {"spec": mandate}},
        "else": {
            "if": {"properties": {"kind": {"const": "Stop"}}},
            "then": {"properties": {"spec": stop}},
            "else": {"properties": {"spec": policy}},
        },
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Kuberein policy",
        "if": {"type": "array"},
        "then": rules,
        "else": {"if": {"required": ["kind"]}, "then": manifest, "else": policy},
        "definitions": generator.take_definitions(true),
    })
}
