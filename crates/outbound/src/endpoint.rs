//! Posting JSON to an endpoint that an administrator has configured.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, StatusCode, Url};
use serde::Serialize;

use crate::client::{client_for, read_credential};

const MAX_ANSWER_BYTES: usize = 4 << 20;

pub struct Endpoint {
    client: Client,
    url: Url,
    credential_file: Option<PathBuf>,
}

/// Why a post failed.
pub struct PostError {
    /// Fit for callers to see. It follows the endpoint's name, as in "timed out".
    pub reason: String,
    pub status: Option<StatusCode>,
    /// How long the endpoint asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl From<&str> for PostError {
    fn from(reason: &str) -> Self {
        Self { reason: reason.to_owned(), status: None, retry_after: None }
    }
}

impl Endpoint {
    pub fn new(
        url: &str,
        credential_file: Option<PathBuf>,
        ca_file: Option<&Path>,
        timeout: Duration,
    ) -> anyhow::Result<Self> {
        let url = Url::parse(url).context("the endpoint is not a URL")?;
        let client = client_for(&url, ca_file)?.timeout(timeout);
        Ok(Self { client: client.build()?, url, credential_file })
    }

    /// Returns the answer's body.
    pub async fn post(&self, body: &impl Serialize) -> Result<Vec<u8>, PostError> {
        let mut request = self.client.post(self.url.clone()).json(body);
        if let Some(path) = &self.credential_file {
            let credential =
                read_credential(path).map_err(|_| "has a credential that can't be read")?;
            request = request.bearer_auth(credential);
        }
        let failed = |error: reqwest::Error| {
            if error.is_timeout() { "timed out" } else { "could not be reached" }
        };
        let mut response = request.send().await.map_err(failed)?;
        if !response.status().is_success() {
            let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
            return Err(PostError {
                reason: format!("answered {}", response.status().as_u16()),
                status: Some(response.status()),
                retry_after: header.and_then(|header| retry_after(header, Timestamp::now())),
            });
        }
        let mut answer = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            answer.extend_from_slice(&chunk);
            if answer.len() > MAX_ANSWER_BYTES {
                return Err("answered with more than 4 MiB".into());
            }
        }
        Ok(answer)
    }
}

/// The header holds a number of seconds or a date. `None` if it is neither, or the date has passed.
fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Some(Duration::from_secs(seconds));
    }
    DateTimeParser::new().parse_timestamp(header).ok()?.duration_since(now).try_into().ok()
}
