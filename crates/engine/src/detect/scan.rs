//! One request's findings. Each detector runs once, however many rules or environments ask.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::texts::{PathStep, Text, texts, walk};
use super::{BuiltinDetector, Detector, Found, Masks};
use crate::place::{Place, Step};

/// For each detector. Masking covers the rest too.
const MAX_REPORTED: usize = 100;

#[derive(Debug, Default)]
pub struct Scan {
    builtin: [OnceLock<Vec<Found>>; BuiltinDetector::ALL.len()],
    /// Or why there are none.
    external: OnceLock<BTreeMap<String, Result<Vec<Found>, String>>>,
}

/// A finding as a verdict tells of it: never the value.
#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct Detection {
    pub detector: String,
    pub category: String,
    pub confidence: f64,
    /// Within the parameters, such as `rows[2].note`.
    pub place: String,
}

impl Scan {
    /// Hands over what the external detectors said. Only the first call counts.
    pub fn supply(&self, answers: BTreeMap<String, Result<Vec<Found>, String>>) {
        self.external.get_or_init(|| answers);
    }

    /// `texts` lets several detectors share one walk over the parameters.
    pub(crate) fn findings<'t>(
        &self,
        detector: &Detector,
        texts: impl FnOnce() -> &'t [Text<'t>],
    ) -> Result<&[Found], String> {
        let failed = |why: &str| format!("the detector {} {why}", detector.name());
        match detector {
            Detector::Builtin(builtin) => {
                let cell =
                    self.builtin.get(*builtin as usize).ok_or_else(|| failed("is unknown"))?;
                Ok(cell.get_or_init(|| builtin.find(texts())))
            }
            Detector::External(name) => {
                match self.external.get().and_then(|answers| answers.get(name)) {
                    Some(answer) => answer.as_deref().map_err(|why| failed(why)),
                    None => Err(failed("is not configured here")),
                }
            }
        }
    }

    /// `detectors` may have repeats.
    pub(crate) fn report<'d>(
        &self,
        detectors: impl Iterator<Item = &'d Detector>,
        params: Option<&Value>,
    ) -> Vec<Detection> {
        let walked = OnceCell::new();
        let texts = || walked.get_or_init(|| texts(params)).as_slice();
        let mut all = BTreeMap::new();
        for detector in detectors {
            let findings = self.findings(detector, texts).unwrap_or_default();
            all.extend((!findings.is_empty()).then_some((detector, findings)));
        }
        if all.is_empty() {
            return Vec::new();
        }
        let reported = || {
            all.iter().flat_map(|(detector, findings)| {
                findings.iter().take(MAX_REPORTED).map(move |found| (detector, found))
            })
        };
        let mut places: BTreeMap<_, _> =
            reported().map(|(_, found)| (found.text, String::new())).collect();
        if let Some(params) = params.filter(|_| !places.is_empty()) {
            let masks = Masks::default().with(all.values().copied().flatten());
            walk(params, |position, _, path| {
                *places.get_mut(&position)? = place(path, &masks).to_string();
                None
            });
        }
        let detection = |(detector, found): (&&Detector, &Found)| Detection {
            detector: detector.name().to_owned(),
            category: found.category.to_string(),
            confidence: found.confidence,
            place: places.get(&found.text).cloned().unwrap_or_default(),
        };
        reported().map(detection).collect()
    }
}

/// A key can itself be a finding, so keys are masked.
fn place(path: &[PathStep<'_>], masks: &Masks) -> Place {
    let step = |step: &PathStep<'_>| match *step {
        PathStep::Index(index) => Step::Index(index),
        PathStep::Key(key, position) => {
            Step::Key(masks.text(key, position).unwrap_or_else(|| key.to_owned()))
        }
    };
    Place(path.iter().map(step).collect())
}
