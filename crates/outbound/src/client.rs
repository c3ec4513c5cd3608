//! An HTTP client that goes only where it was told to.

use std::net::IpAddr;
use std::path::Path;

use anyhow::{Context, ensure};
use reqwest::{Certificate, Client, ClientBuilder, Url, redirect};

/// With no `ca_file` it trusts the system's roots.
pub fn client_for(url: &Url, ca_file: Option<&Path>) -> anyhow::Result<ClientBuilder> {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is the provider that kube and the server use"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    ensure!(matches!(url.scheme(), "http" | "https"), "the endpoint must be http or https");
    // A redirect would take the data somewhere that nobody configured.
    let mut client = Client::builder().redirect(redirect::Policy::none());
    if url.host_str().is_some_and(is_loopback) {
        client = client.no_proxy();
    }
    if ca_file.is_some() || url.scheme() == "http" {
        let read = |path: &Path| {
            std::fs::read(path).with_context(|| format!("can't read {}", path.display()))
        };
        let pem = ca_file.map(read).transpose()?;
        client = client.tls_certs_only(Certificate::from_pem_bundle(&pem.unwrap_or_default())?);
    }
    Ok(client)
}

/// `host` is as a URL has it.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

/// Whether nobody on the way to it can listen: it is HTTPS, or HTTP on this machine.
pub fn is_https_or_loopback(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
}

/// It is read each time, so that a rotated Secret or token takes effect.
pub fn read_credential(path: &Path) -> Result<String, String> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| format!("can't read {}: {error}", path.display()))?;
    let credential = text.trim_start_matches('\u{feff}').trim();
    if credential.is_empty() || credential.contains(char::is_control) {
        return Err(format!("{} must hold one line", path.display()));
    }
    Ok(credential.to_owned())
}

/// The innermost cause, which is the one that says what to mend. It never has the URL in it.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}
