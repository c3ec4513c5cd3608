//! Asking a webhook.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use kuberein_adapters::HUMAN_HEADER;
use kuberein_adapters::tool_call::{Question, Ruling, ToolList};
use kuberein_decision::approval::Phase;
use kuberein_outbound::{cause, client_for, read_credential};
use reqwest::{Client, Method, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Less than `TIMEOUT`, so that a request which is still pending is no failure.
const POLL_QUERY: &str = "wait=8s";
const POLL_RETRY_AFTER: Duration = Duration::from_millis(500);

pub struct Remote {
    url: Url,
    client: ArcSwap<Client>,
    ca_file: Option<PathBuf>,
    token_file: Option<PathBuf>,
    human: Option<String>,
}

impl Remote {
    pub fn new(
        url: &str,
        token_file: Option<PathBuf>,
        ca_file: Option<PathBuf>,
        human: Option<String>,
    ) -> anyhow::Result<Self> {
        let url =
            Url::parse(&format!("{}/", url.trim_end_matches('/'))).context("it is not a URL")?;
        ensure!(!url.path().contains("/v1/"), "give only the webhook's address, with no /v1/ path");
        let client = ArcSwap::from_pointee(client_for(&url, ca_file.as_deref())?.build()?);
        Ok(Self { url, client, ca_file, token_file, human })
    }

    pub(crate) async fn rule(&self, question: &Question) -> Result<Ruling, String> {
        self.ask("v1/tool-calls", Some(question)).await
    }

    pub(crate) async fn always_blocked(&self, list: &ToolList) -> Result<Vec<bool>, String> {
        self.ask("v1/tool-lists", Some(list)).await
    }

    /// Returns once the Approval is no longer pending.
    pub(crate) async fn wait_for(&self, approval: &str) {
        let path = format!("v1/approvals/{approval}?{POLL_QUERY}");
        loop {
            match self.ask::<Value>(&path, None::<&()>).await {
                Ok(progress)
                    if progress.get("status").is_some_and(|it| it != Phase::Pending.as_str()) =>
                {
                    return;
                }
                Ok(_) => {}
                // A replica that is being replaced should not end the wait.
                Err(_) => tokio::time::sleep(POLL_RETRY_AFTER).await,
            }
        }
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Option<&impl Serialize>,
    ) -> Result<T, String> {
        let unreachable = |error| format!("the webhook can't be reached: {}", cause(error));
        let mut response = self.send(path, body).await?;
        // Nothing was sent, so it is safe to try again. The CA may have been rotated since it was read.
        if response.as_ref().is_err_and(reqwest::Error::is_connect) {
            if let Ok(Ok(client)) =
                client_for(&self.url, self.ca_file.as_deref()).map(|it| it.build())
            {
                self.client.store(Arc::new(client));
            }
            response = self.send(path, body).await?;
        }
        let response = response.map_err(unreachable)?;
        let (status, body) = (response.status(), response.bytes().await.map_err(unreachable)?);
        if status != StatusCode::OK {
            let problem: Value = serde_json::from_slice(&body).unwrap_or_default();
            let detail = problem.get("detail").and_then(Value::as_str).map(|it| format!(": {it}"));
            return Err(format!(
                "the webhook answered {}{}",
                status.as_u16(),
                detail.unwrap_or_default()
            ));
        }
        serde_json::from_slice(&body)
            .map_err(|_| "the answer is not that of a Kuberein webhook".to_owned())
    }

    async fn send(
        &self,
        path: &str,
        body: Option<&impl Serialize>,
    ) -> Result<reqwest::Result<reqwest::Response>, String> {
        let url = self.url.join(path).map_err(|error| error.to_string())?;
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = self.client.load().request(method, url).timeout(TIMEOUT);
        if let Some(body) = body {
            request = request.json(body);
        }
        if let Some(path) = &self.token_file {
            request = request.bearer_auth(read_credential(path)?);
        }
        if let Some(human) = &self.human {
            request = request.header(HUMAN_HEADER, human);
        }
        Ok(request.send().await)
    }
}
