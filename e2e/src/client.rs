//! Calling the HTTP API.

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use serde_json::Value;

use crate::eventually;

#[derive(Clone)]
pub struct Agent {
    pub client: Client,
    pub url: String,
    pub token: Option<String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub content_type: String,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

/// Trusts only `ca`.
pub fn http_client(ca: Option<&[u8]>) -> Client {
    client_builder(ca).build().unwrap()
}

pub fn client_builder(ca: Option<&[u8]>) -> ClientBuilder {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is what the server uses"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let roots = ca.into_iter().flat_map(|pem| reqwest::Certificate::from_pem_bundle(pem).unwrap());
    Client::builder().no_proxy().tls_certs_only(roots)
}

impl Agent {
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(str::to_owned), ..self.clone() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(self.client.get(format!("{}{path}", self.url))).unwrap()
    }

    pub fn post(&self, body: impl Into<Vec<u8>>) -> Reply {
        self.try_post(body).unwrap()
    }

    pub fn try_post(&self, body: impl Into<Vec<u8>>) -> reqwest::Result<Reply> {
        self.send(self.client.post(format!("{}/v1/proposals", self.url)).body(body.into()))
    }

    pub fn propose(&self, proposal: &Value) -> Reply {
        self.post(proposal.to_string())
    }

    /// Asks as Envoy would about a request to `url`, at one of the paths for gateways.
    pub fn via_gateway(&self, prefix: &str, method: &str, url: &str) -> RequestBuilder {
        let (scheme, rest) = url.split_once("://").unwrap();
        let (host, path) = rest.split_once('/').unwrap();
        self.client
            .request(method.parse().unwrap(), format!("{}{prefix}/{path}", self.url))
            .header("host", host)
            .header("x-forwarded-proto", scheme)
            .header("x-kuberein-human", "h")
    }

    /// Asks about a POST of JSON to `url`.
    pub fn post_via_gateway(&self, url: &str, body: &Value) -> Reply {
        self.send(self.via_gateway("/v1/authz", "POST", url).json(body)).unwrap()
    }

    /// Proposes until exactly these rules hit.
    #[track_caller]
    pub fn await_hits(&self, proposal: &Value, hits: &[&str]) -> Reply {
        eventually(|| self.propose(proposal), |reply| reply.hits() == hits)
    }

    /// The value of the series that is written `name`, or 0.
    pub fn metric(&self, name: &str) -> f64 {
        let metrics = self.get("/metrics").text;
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
            .unwrap_or(0.0)
    }

    pub fn send(&self, request: RequestBuilder) -> reqwest::Result<Reply> {
        let response = self.token.iter().fold(request, RequestBuilder::bearer_auth).send()?;
        let status = response.status().as_u16();
        let content_type = response
            .headers()
            .get("content-type")
            .map_or("", |value| value.to_str().unwrap())
            .to_owned();
        let text = response.text()?;
        Ok(Reply {
            status,
            content_type,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
        })
    }
}

impl Reply {
    pub fn hits(&self) -> Vec<&str> {
        self.json["verdict"]["hits"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|hit| hit["rule_id"].as_str().unwrap())
            .collect()
    }

    pub fn decision(&self) -> &str {
        self.json["effective_decision"].as_str().unwrap_or_default()
    }

    pub fn hash(&self) -> &str {
        self.json["verdict"]["policy_hash"].as_str().unwrap_or_default()
    }

    pub fn approval_id(&self) -> &str {
        self.json["approval"]["approval_id"].as_str().unwrap_or_default()
    }

    pub fn degraded(&self) -> String {
        self.json["degraded"].to_string()
    }

    pub fn detail(&self) -> &str {
        self.json["detail"].as_str().unwrap_or_default()
    }
}
