//! Reading a rule's `check`.

use std::sync::Arc;

use super::axis::axis;
use super::reader::{Lint, Object};
use crate::detect::{BuiltinDetector, Check, CheckScope, Config, Detector, ExternalDetectors};
use crate::finding::Code;
use crate::text::{quoted, suggestion};
use crate::vocabulary::{Decision, OnError};

/// `external` is `None` if the external detectors are not to be checked against.
pub fn check(
    entry: &mut Object,
    verdict: Option<Decision>,
    on_error: Option<OnError>,
    external: Option<&ExternalDetectors>,
    lint: &mut Lint,
) -> Option<Arc<Check>> {
    let mut object = entry.child("check", lint)?;
    object.code = Code::InvalidCheck;
    let detector = object
        .required("detector", lint)
        .map(Detector::named)
        .filter(|detector| is_known(detector, &object, external, lint));
    let config = object
        .child("config", lint)
        .zip(detector.as_ref())
        .map(|(object, detector)| config(object, detector, external, lint));
    let required = object.optional("required", lint).unwrap_or_default();
    let minimum_confidence = object.optional("minimum_confidence", lint).unwrap_or_default();
    if !(0.0..=1.0).contains(&minimum_confidence) {
        object.report(
            "minimum_confidence",
            "`minimum_confidence` must be from 0 to 1",
            "write 0.8 for 80%",
            lint,
        );
    }
    if required && on_error.unwrap_or_default() == OnError::ContinueUnjudged {
        let message = "a required check must say what happens when its detector fails";
        object.report(
            "required",
            message,
            "add `on_error: block` or `on_error: allow_unjudged` to the rule, beside `check`",
            lint,
        );
    }
    let scope = object.optional("scope", lint).unwrap_or_default();
    if scope == CheckScope::Result && verdict == Some(Decision::RequireApproval) {
        let message = "nobody is asked to approve a result";
        object.report("scope", message, "make the verdict REDACT or BLOCK", lint);
    }
    if scope != CheckScope::Params && (entry.has("limit") || entry.has("after")) {
        let message = "results are not counted, so this rule can't have `limit` or `after`";
        object.report("scope", message, "check results in a rule of their own", lint);
    }
    object.close(lint);
    Some(Arc::new(Check {
        scope,
        detector: detector?,
        config: config.unwrap_or_default(),
        required,
        minimum_confidence,
    }))
}

fn is_known(
    detector: &Detector,
    object: &Object,
    external: Option<&ExternalDetectors>,
    lint: &mut Lint,
) -> bool {
    let (Detector::External(name), Some(external)) = (detector, external) else { return true };
    if !external.contains_key(name) {
        let known: Vec<&str> =
            (BuiltinDetector::ALL.iter().map(|builtin| -> &str { builtin.as_str() }))
                .chain(external.keys().map(String::as_str))
                .collect();
        let message = format!("{} is not built in, and not among the --detectors", quoted(name));
        object.report("detector", message, suggestion(name, &known), lint);
    }
    external.contains_key(name)
}

/// Asks only for the keys that this detector acts on, so that any other is refused.
fn config(
    mut object: Object,
    detector: &Detector,
    external: Option<&ExternalDetectors>,
    lint: &mut Lint,
) -> Config {
    let mut config = Config::default();
    let known: Option<Vec<&str>> = match detector {
        Detector::Builtin(builtin) => Some(builtin.categories()),
        Detector::External(name) => external
            .and_then(|all| all.get(name))
            .map(|known| known.iter().map(String::as_str).collect()),
    };
    if known.as_ref().is_none_or(|known| !known.is_empty()) {
        config.categories = axis(&mut object, "categories", lint);
    }
    for (category, known) in
        config.categories.iter().flatten().filter_map(|category| Some((category, known.as_ref()?)))
    {
        if !known.contains(&category.as_str()) {
            object.report(
                "categories",
                format!("{} never reports {}", detector.name(), quoted(category)),
                suggestion(category, known),
                lint,
            );
        }
    }
    match detector {
        Detector::Builtin(BuiltinDetector::Email) => {
            config.ignore_domains = object.list("ignore_domains", lint).unwrap_or_default();
            let is_domain = |domain: &&String| {
                domain.split('.').all(|label| {
                    !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-')
                })
            };
            if let Some(odd) = config.ignore_domains.iter().find(|domain| !is_domain(domain)) {
                object.report(
                    "ignore_domains",
                    format!("{} is not a domain", quoted(odd)),
                    "write `example.com`; it covers subdomains too",
                    lint,
                );
            }
        }
        Detector::Builtin(BuiltinDetector::Credentials) | Detector::External(_) => {}
        Detector::Builtin(_) => {
            config.require_label = object.optional("require_label", lint).unwrap_or_default()
        }
    }
    object.close(lint);
    config
}
