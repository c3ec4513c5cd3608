//! One request's findings. Each detector runs once, however many rules or environments ask.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Detector, Found, Masks, texts};
use crate::place::{Place, Step};

/// For each detector. Masking covers the rest too.
const MAX_REPORTED: usize = 100;

#[derive(Debug, Default)]
pub struct Scan {
    builtin: [OnceLock<Vec<Found>>; 6],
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
    /// Hands over what the operator's own detectors said. Only the first call counts.
    pub fn supply(&self, answers: BTreeMap<String, Result<Vec<Found>, String>>) {
        self.external.get_or_init(|| answers);
    }

    pub(crate) fn findings(
        &self,
        detector: &Detector,
        params: Option<&Value>,
    ) -> Result<&[Found], String> {
        let failed = |why: &str| format!("the detector {} {why}", detector.name());
        match detector {
            Detector::Builtin(builtin) => {
                let cell =
                    self.builtin.get(*builtin as usize).ok_or_else(|| failed("is unknown"))?;
                Ok(cell.get_or_init(|| builtin.find(&texts(params))))
            }
            Detector::External(name) => {
                match self.external.get().and_then(|answers| answers.get(name)) {
                    Some(answer) => answer.as_deref().map_err(|why| failed(why)),
                    None => Err(failed("is not configured here")),
                }
            }
        }
    }

    pub(crate) fn report(
        &self,
        detectors: &BTreeSet<&Detector>,
        params: Option<&Value>,
    ) -> Vec<Detection> {
        let all: Vec<_> = detectors
            .iter()
            .map(|detector| (detector, self.findings(detector, params).unwrap_or_default()))
            .collect();
        let reported = || {
            all.iter().flat_map(|(detector, findings)| {
                findings.iter().take(MAX_REPORTED).map(move |found| (detector, found))
            })
        };
        let mut places = Places {
            wanted: reported().map(|(_, found)| (found.text, String::new())).collect(),
            masks: Masks::default().with(all.iter().flat_map(|(_, findings)| *findings)),
            here: Place::default(),
            position: 0,
        };
        params
            .filter(|_| !places.wanted.is_empty())
            .into_iter()
            .for_each(|params| places.visit(params));
        let detection = |(detector, found): (&&&Detector, &Found)| Detection {
            detector: detector.name().to_owned(),
            category: found.category.to_string(),
            confidence: found.confidence,
            place: places.wanted.get(&found.text).cloned().unwrap_or_default(),
        };
        reported().map(detection).collect()
    }
}

/// Names the places of some texts. A key can itself be a finding, so keys are masked.
struct Places {
    wanted: BTreeMap<usize, String>,
    masks: Masks,
    here: Place,
    position: usize,
}

impl Places {
    fn visit(&mut self, value: &Value) {
        match value {
            Value::String(_) | Value::Number(_) => {
                self.name(self.position);
                self.position += 1;
            }
            Value::Array(items) => items
                .iter()
                .enumerate()
                .for_each(|(index, item)| self.under(Step::Index(index), item)),
            Value::Object(map) => {
                for (key, item) in map {
                    let shown =
                        self.masks.text(key, &mut self.position).unwrap_or_else(|| key.clone());
                    self.under(Step::Key(shown), item);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn under(&mut self, step: Step, value: &Value) {
        let is_key = matches!(step, Step::Key(_));
        self.here.0.push(step);
        if is_key {
            self.name(self.position - 1);
        }
        self.visit(value);
        self.here.0.pop();
    }

    fn name(&mut self, position: usize) {
        if let Some(place) = self.wanted.get_mut(&position) {
            *place = self.here.to_string();
        }
    }
}
