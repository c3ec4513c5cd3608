//! A rule's parameters: declared with a default and a schema, and put into its `when`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::reader::{Lint, Object};
use super::schema_inclusion::{is_within, listed_values};
use super::schema_validation::violation;
use super::when;
use crate::finding::{Code, Finding, UNKNOWN_KEY};
use crate::json::canonical;
use crate::model::template::{Parameter, Template};
use crate::place::Place;
use crate::predicate::Predicate;
use crate::text::{clip, quoted, suggestion};

const MAX_SCHEMA_BYTES: usize = 8192;
const MAX_USES_TRIED: usize = 4;
/// The allowed keywords. `$ref` and the like are left out, so that a schema can't load anything or
/// recurse.
const KEYWORDS: &[&str] = &[
    "type",
    "enum",
    "const",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "required",
    "minProperties",
    "maxProperties",
    "title",
    "description",
    "default",
    "examples",
    "items",
    "contains",
    "additionalProperties",
    "not",
    "prefixItems",
    "allOf",
    "anyOf",
    "oneOf",
    "properties",
];

/// One operand that is a parameter.
struct ParameterUse<'a> {
    /// The field and the operator.
    condition: (Option<&'a str>, &'a str),
    name: &'a str,
    schema: &'a Value,
}

impl Template {
    /// `None` if the rule has no parameters and uses none.
    pub fn read(
        entry: &mut Object,
        when: Option<&Value>,
        states_on_error: bool,
        lint: &mut Lint,
    ) -> Option<Self> {
        let place = entry.place.key("parameters");
        let declared: Map<String, Value> = entry.optional("parameters", lint)?;
        let declared = declared.into_iter().filter(|(_, declaration)| !declaration.is_null());
        let parameters = declared
            .map(|(name, declaration)| (parameter(declaration, place.key(&name), lint), name));
        let parameters = parameters.map(|(parameter, name)| {
            (name, parameter.unwrap_or(Parameter { value: Value::Null, schema: true.into() }))
        });
        let template = Self {
            when: when.cloned().unwrap_or_default(),
            parameters: parameters.collect(),
            states_on_error,
        };

        let mut used = BTreeSet::new();
        template.fill(&template.when, &mut used);
        for unused in template.parameters.keys().filter(|name| !used.contains(name.as_str())) {
            let message = format!(
                "nothing uses the parameter {}, so replacing it would change nothing",
                quoted(unused)
            );
            lint.report(
                Code::InvalidRule,
                &place.key(unused),
                message,
                format!(
                    "write `{{$param: {}}}` as an operand in the rule's own `when`, or remove it",
                    clip(unused, 64)
                ),
            );
        }
        Some(template)
    }

    /// `None` if a parameter's own error has been reported, and would only show again.
    pub fn filled(&self) -> Option<Value> {
        self.parameters
            .values()
            .all(|parameter| !parameter.value.is_null())
            .then(|| self.fill(&self.when, &mut BTreeSet::new()))
    }

    /// Replaces each operand that is a `$param` with its value. A `$param` anywhere else stays, for
    /// lint to refuse.
    fn fill<'a>(&'a self, node: &Value, used: &mut BTreeSet<&'a str>) -> Value {
        let Value::Object(entries) = node else { return node.clone() };
        let mut fill = |key: &str, value: &Value| match (key, value) {
            ("any" | "all" | "where", Value::Array(branches)) => {
                branches.iter().map(|branch| self.fill(branch, used)).collect()
            }
            ("not", inner) => self.fill(inner, used),
            (_, operand) => {
                let named =
                    self.named_by(operand).filter(|_| !["field", "some", "from"].contains(&key));
                used.extend(named.map(|(name, _)| name.as_str()));
                named.map_or(operand, |(_, parameter)| &parameter.value).clone()
            }
        };
        entries.iter().map(|(key, value)| (key.clone(), fill(key, value))).collect()
    }

    /// The template and its `when` with some values replaced, and what lint says of them.
    pub(crate) fn replace(
        template: Option<&Self>,
        values: &Map<String, Value>,
    ) -> Result<(Self, Predicate), Vec<Finding>> {
        let mut lint = Lint::default();
        let mut template = template.cloned().unwrap_or(Self {
            when: Value::Null,
            parameters: BTreeMap::new(),
            states_on_error: false,
        });
        let names: Vec<String> = template.parameters.keys().cloned().collect();
        for (name, value) in values {
            let place = Place::default().key(name);
            match template.parameters.get_mut(name) {
                Some(parameter) => {
                    parameter.value = value.clone();
                    validate(parameter, &place, Code::InvalidOverride, &mut lint);
                }
                None => {
                    let fix = if names.is_empty() {
                        "remove it".to_owned()
                    } else {
                        suggestion(name, &names.iter().map(String::as_str).collect::<Vec<_>>())
                    };
                    lint.report(
                        Code::InvalidOverride,
                        &place,
                        format!("the rule has no parameter {}", quoted(name)),
                        fix,
                    );
                }
            }
        }
        let filled = template.filled().filter(|_| lint.errors == 0);
        let when = filled.and_then(|filled| {
            when::read(filled, Place::default(), template.states_on_error, &mut lint)
        });
        lint.findings.retain(Finding::is_error);
        when.filter(|_| lint.errors == 0).map(|when| (template, when)).ok_or(lint.findings)
    }

    /// The parameters of `new` that may let an override choose an operand that `old` did not.
    pub(crate) fn widened<'a>(old: Option<&Self>, new: Option<&'a Self>) -> BTreeSet<&'a str> {
        let mut unmatched: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for old in old.map(Self::uses).unwrap_or_default() {
            unmatched.entry(old.condition).or_default().push(old);
        }
        let mut proved = BTreeMap::new();
        let is_wider = |new: &ParameterUse<'a>| {
            let olds = unmatched.entry(new.condition).or_default();
            // Both sides list their uses in the same order, so a match is among the first few.
            let matching = olds.iter().take(MAX_USES_TRIED).position(|old| {
                *proved
                    .entry((new.name, old.name))
                    .or_insert_with(|| is_within(new.schema, old.schema))
            });
            let is_fixed = listed_values(new.schema).is_some_and(|values| values.len() == 1);
            matching.map(|at| olds.remove(at)).is_none() && !is_fixed
        };
        new.into_iter().flat_map(Self::uses).filter(is_wider).map(|it| it.name).collect()
    }

    fn uses(&self) -> Vec<ParameterUse<'_>> {
        let (mut uses, mut waiting) = (Vec::new(), vec![&self.when]);
        while let Some(node) = waiting.pop() {
            for (key, value) in node.as_object().into_iter().flatten() {
                match (key.as_str(), value) {
                    ("any" | "all" | "where", Value::Array(branches)) => waiting.extend(branches),
                    ("not", inner) => waiting.push(inner),
                    (operator, operand) => {
                        uses.extend(self.named_by(operand).map(|(name, parameter)| ParameterUse {
                            condition: (node.get("field").and_then(Value::as_str), operator),
                            name,
                            schema: &parameter.schema,
                        }))
                    }
                }
            }
        }
        uses
    }

    /// The parameter, if the operand is `{$param: NAME}`.
    fn named_by(&self, operand: &Value) -> Option<(&String, &Parameter)> {
        let operand = operand.as_object().filter(|operand| operand.len() == 1)?;
        self.parameters.get_key_value(operand.get("$param")?.as_str()?)
    }
}

fn parameter(declaration: Value, place: Place, lint: &mut Lint) -> Option<Parameter> {
    let mut object = Object::open(declaration, place.clone(), Code::InvalidRule, lint)?;
    let (value, schema) =
        (object.required("default", lint), object.required::<Value>("schema", lint));
    object.close(lint);
    let (parameter, errors_before) = (Parameter { value: value?, schema: schema? }, lint.errors);
    if canonical(&parameter.schema).len() > MAX_SCHEMA_BYTES {
        lint.report(
            Code::InvalidRule,
            &place.key("schema"),
            "a schema may be 8 KiB at most",
            "use a `pattern` in place of a long `enum`",
        );
    }
    check_keywords(&parameter.schema, &place.key("schema"), lint);
    if lint.errors == errors_before && !lint.is_builtin {
        validate(&parameter, &place.key("default"), Code::InvalidRule, lint);
    }
    Some(parameter)
}

/// JSON Schema ignores a keyword that it does not know, and a misspelt limit would then be no limit.
fn check_keywords(schema: &Value, place: &Place, lint: &mut Lint) {
    for (keyword, inner) in schema.as_object().into_iter().flatten() {
        let place = place.key(keyword);
        match (keyword.as_str(), inner) {
            (other, _) if !KEYWORDS.contains(&other) => {
                lint.report(
                    Code::InvalidRule,
                    &place,
                    format!("{UNKNOWN_KEY} {} in a schema", quoted(other)),
                    suggestion(other, KEYWORDS),
                );
            }
            (_, Value::Null) => lint.report(
                Code::InvalidRule,
                &place,
                "a schema can't hold null, which `kubectl apply` drops",
                "remove the key",
            ),
            ("items" | "contains" | "additionalProperties" | "not", _) => {
                check_keywords(inner, &place, lint)
            }
            ("prefixItems" | "allOf" | "anyOf" | "oneOf", Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    check_keywords(item, &place.index(index), lint);
                }
            }
            ("properties", Value::Object(map)) => {
                for (name, item) in map {
                    check_keywords(item, &place.key(name), lint);
                }
            }
            _ => {}
        }
    }
}

fn validate(Parameter { value, schema }: &Parameter, place: &Place, code: Code, lint: &mut Lint) {
    let Some(problem) = violation(schema, std::slice::from_ref(value)) else { return };
    lint.report(
        code,
        place,
        clip(&problem, 300),
        format!("the schema is {}", clip(&canonical(schema), 300)),
    );
}
