//! Sending a request on to the server.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use axum::http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method};
use kuberein_adapters::{METHOD_OVERRIDE_HEADERS, TOKEN_HEADER};
use kuberein_outbound::{cause, client_for, read_credential};
use reqwest::{Client, Response, Url};

/// They are about one connection, or about a body that is written afresh.
const OF_ONE_HOP: [&str; 11] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// Some servers let these change the path, and the credential is only for the MCP endpoint.
const REROUTING: [&str; 2] = ["x-original-url", "x-rewrite-url"];

pub struct Upstream {
    pub(super) url: Url,
    client: Client,
    credential: Option<Credential>,
}

pub struct Credential {
    pub file: PathBuf,
    /// With `None` it is a bearer token.
    pub header: Option<HeaderName>,
}

impl Upstream {
    pub fn new(
        url: &str,
        ca_file: Option<&Path>,
        credential: Option<Credential>,
    ) -> anyhow::Result<Self> {
        let url = Url::parse(url).context("it is not a URL")?;
        let client = client_for(&url, ca_file)?.connect_timeout(Duration::from_secs(10)).build()?;
        credential.as_ref().map(Credential::header).transpose().map_err(|why| anyhow!(why))?;
        Ok(Self { url, client, credential })
    }

    /// Always to the one URL, whatever path and query the client has used.
    pub(super) async fn send(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: Option<String>,
    ) -> Result<Response, String> {
        remove_hop_headers(&mut headers);
        for name in
            REROUTING.into_iter().chain(METHOD_OVERRIDE_HEADERS).chain(["origin", TOKEN_HEADER])
        {
            headers.remove(name);
        }
        headers.insert(ACCEPT_ENCODING, const { HeaderValue::from_static("identity") });
        if let Some((name, value)) = self.credential.as_ref().map(Credential::header).transpose()? {
            headers.remove(AUTHORIZATION);
            headers.insert(name, value);
        }
        let mut request = self.client.request(method, self.url.clone());
        if let Some(body) = body {
            // Under another type or character set, the server could read it otherwise.
            headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
            request = request.body(body);
        }
        let response = request.headers(headers).send().await.map_err(cause)?;
        // A client that followed it would go round the proxy.
        if response.status().is_redirection() {
            tracing::warn!(location = ?response.headers().get(LOCATION), "the server redirects");
            return Err("it answers with a redirect, so give --upstream the final URL".to_owned());
        }
        Ok(response)
    }
}

impl Credential {
    fn header(&self) -> Result<(HeaderName, HeaderValue), String> {
        let credential = read_credential(&self.file)?;
        let (name, text) = match &self.header {
            Some(name) => (name.clone(), credential),
            None => (AUTHORIZATION, format!("Bearer {}", credential.trim_start_matches("Bearer "))),
        };
        let mut value = HeaderValue::try_from(text).map_err(|error| error.to_string())?;
        value.set_sensitive(true);
        Ok((name, value))
    }
}

pub(super) fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in OF_ONE_HOP {
        headers.remove(name);
    }
}
