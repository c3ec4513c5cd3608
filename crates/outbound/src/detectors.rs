//! The external detectors, reached over HTTP. A policy can name one, and never add one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use kuberein_decision::Detectors;
use kuberein_engine::detect::{ExternalDetectors, Found, Text};
use kuberein_engine::{Duration, json};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::endpoint::Endpoint;

const DEFAULT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Default)]
pub struct HttpDetectors(BTreeMap<String, Detector>);

struct Detector {
    endpoint: Endpoint,
    categories: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    detectors: Vec<Configured>,
}

#[derive(Deserialize)]
struct Configured {
    name: String,
    endpoint: String,
    categories: Vec<String>,
    credential_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    timeout: Option<Duration>,
}

#[derive(Deserialize)]
struct Answer {
    findings: Vec<Reported>,
}

#[derive(Deserialize)]
struct Reported {
    text: usize,
    category: String,
    confidence: Option<f64>,
    start: Option<usize>,
    end: Option<usize>,
}

impl HttpDetectors {
    pub fn new(configuration: Value) -> anyhow::Result<Self> {
        let mut detectors = BTreeMap::new();
        for Configured { name, endpoint, categories, credential_file, ca_file, timeout } in
            read(configuration)?
        {
            let timeout = timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.length);
            let endpoint = Endpoint::new(&endpoint, credential_file, ca_file.as_deref(), timeout)
                .with_context(|| format!("the detector {name}"))?;
            detectors.insert(name, Detector { endpoint, categories });
        }
        Ok(Self(detectors))
    }

    /// What lint needs to know of them. It touches none of the files that they name.
    pub fn declared(configuration: Value) -> anyhow::Result<ExternalDetectors> {
        Ok(read(configuration)?
            .into_iter()
            .map(|detector| (detector.name, detector.categories))
            .collect())
    }

    pub fn categories(&self) -> ExternalDetectors {
        self.0.iter().map(|(name, detector)| (name.clone(), detector.categories.clone())).collect()
    }
}

#[async_trait]
impl Detectors for HttpDetectors {
    async fn find(&self, name: &str, texts: &[&Text<'_>]) -> Result<Vec<Found>, String> {
        let detector = self.0.get(name).ok_or("is not configured here")?;
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let body = json!({"texts": texts.iter().map(|text| &text.text).collect::<Vec<_>>()});
        let answer = detector.endpoint.post(&body).await.map_err(|error| error.reason)?;
        let findings = serde_json::from_slice(&answer).ok().and_then(|Answer { findings }| {
            findings.into_iter().map(|reported| detector.found(reported, texts)).collect()
        });
        findings.ok_or_else(|| "gave an answer that is not valid".to_owned())
    }
}

fn read(configuration: Value) -> anyhow::Result<Vec<Configured>> {
    let File { detectors } = json::decode(configuration)?;
    let mut names = BTreeSet::new();
    for Configured { name, categories, .. } in &detectors {
        ensure!(
            !name.starts_with("builtin.") && names.insert(name),
            "the name {name} is reserved, or used twice"
        );
        ensure!(!categories.is_empty(), "the detector {name} has no categories");
    }
    Ok(detectors)
}

impl Detector {
    /// Only a declared category gets through, so that a detector can't put a value in a verdict.
    fn found(
        &self,
        Reported { text, category, confidence, start, end }: Reported,
        texts: &[&Text<'_>],
    ) -> Option<Found> {
        let whole = &texts.get(text)?.text;
        let (bytes, confidence) =
            (start.unwrap_or(0)..end.unwrap_or(whole.len()), confidence.unwrap_or(1.0));
        let is_valid = whole.get(bytes.clone()).is_some()
            && (0.0..=1.0).contains(&confidence)
            && self.categories.contains(&category);
        is_valid.then(|| Found {
            text,
            bytes,
            category: category.into(),
            confidence,
            is_labelled: false,
        })
    }
}
