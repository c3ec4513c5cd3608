//! A rule's `check`: which of a detector's findings fire it.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Detector, Found, Text, email};
use crate::vocabulary::words;

words! {
    /// What a check looks at: the action's parameters, what it returned, or both.
    #[derive(Default)]
    CheckScope { #[default] Params = "params", Result = "result", Both = "both" }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Check {
    /// A built-in detector, such as builtin.credentials, or an external one that an administrator has configured. Required.
    #[schemars(with = "String")]
    pub detector: Detector,
    /// Narrows which findings count.
    pub config: Config,
    /// A required check must state on_error as block or allow_unjudged. The default is false.
    pub required: bool,
    /// From 0 to 1: findings below it do not count. The default is 0.
    pub minimum_confidence: f64,
    /// What it looks at: params, which is the default; result, which is what a tool returned; or both.
    #[serde(skip_serializing_if = "CheckScope::is_default")]
    pub scope: CheckScope,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Config {
    /// Only findings of these categories count. For credentials, payment cards and the external detectors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<Vec<String>>,
    /// Addresses at these domains and their subdomains do not count. For builtin.pii.email.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_domains: Vec<String>,
    /// Only a number that a nearby word or its parameter's name labels counts. For cards and Australian numbers.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub require_label: bool,
}

impl CheckScope {
    fn is_default(&self) -> bool {
        *self == Self::Params
    }
}

impl Check {
    pub(crate) fn counts<'a>(&self, found: &Found, texts: impl FnOnce() -> &'a [Text<'a>]) -> bool {
        let Config { categories, ignore_domains, require_label } = &self.config;
        let address = || texts().get(found.text)?.text.get(found.bytes.clone());
        found.confidence >= self.minimum_confidence
            && (found.is_labelled || !require_label)
            && categories.as_ref().is_none_or(|categories| {
                categories.iter().any(|category| *category == found.category)
            })
            && (ignore_domains.is_empty()
                || !address().is_some_and(|address| email::is_at_any(address, ignore_domains)))
    }
}
