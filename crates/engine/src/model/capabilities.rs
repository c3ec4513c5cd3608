//! What an evaluator must have, beyond plain rules, to run a policy.

use std::collections::BTreeSet;

use super::rule::Rule;
use super::source::Source;
use crate::detect::{BuiltinDetector, ExternalDetectors};
use crate::predicate::{Condition, Test};
use crate::vocabulary::{Decision, Subject};

const IMPORTS: &str = "imports";
const DETECTOR_PREFIX: &str = "detector:";

/// A capability's name, and whether a rule needs it.
type Feature = (&'static str, fn(&Rule) -> bool);

const FEATURES: [Feature; 11] = [
    ("after", |rule| rule.after.is_some()),
    ("cel", |rule| rule.r#match.is_some()),
    ("during", |rule| rule.parts().any(|it| matches!(it, Condition::During(_)))),
    ("field_operands", |rule| rule.leaves().any(|it| matches!(it.test, Test::OtherField(_)))),
    ("limit", |rule| rule.limit.is_some()),
    ("lists", |rule| rule.parts().any(|it| it.reads_a_list())),
    ("parameters", |rule| rule.template.is_some()),
    ("redact", |rule| rule.verdict == Decision::Redact),
    ("results", |rule| rule.judges(Subject::Result)),
    ("some", |rule| rule.parts().any(|it| matches!(it, Condition::Some(_)))),
    ("until", |rule| rule.until.is_some()),
];

impl Source {
    pub fn capabilities(&self) -> BTreeSet<String> {
        let rules = || self.rules.iter().map(|(_, rule)| rule);
        let features = FEATURES.iter().filter(|(_, needs)| rules().any(|it| needs(it)));
        let imports = (!self.lock.is_empty()).then_some(IMPORTS);
        let detectors = rules().flat_map(|it| &it.check).map(|it| it.detector.name());
        (features.map(|(name, _)| *name).chain(imports).map(str::to_owned))
            .chain(detectors.map(|name| format!("{DETECTOR_PREFIX}{name}")))
            .collect()
    }
}

/// Whether this version has it, given these external detectors.
pub fn has_capability(name: &str, detectors: &ExternalDetectors) -> bool {
    match name.strip_prefix(DETECTOR_PREFIX) {
        Some(name) => detectors.contains_key(name) || BuiltinDetector::from_word(name).is_some(),
        None => name == IMPORTS || FEATURES.iter().any(|(known, _)| *known == name),
    }
}
