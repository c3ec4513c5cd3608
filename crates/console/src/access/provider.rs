//! Signing in with OpenID Connect: the authorization code flow, with PKCE.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use kuberein_cluster::approvals::User;
use kuberein_outbound::{client_for, is_https_or_loopback, read_credential};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use url::Url;

use super::claims::Claims;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Strangers can start a sign-in, and must not make the console ask the provider each time.
const METADATA_LASTS: Duration = Duration::from_secs(300);
const FAILURE_LASTS: Duration = Duration::from_secs(2);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct Provider {
    issuer: IssuerUrl,
    client_id: ClientId,
    client_secret_file: Option<PathBuf>,
    scopes: Vec<String>,
    pub(crate) claims: Claims,
    http: reqwest::Client,
    /// The cached metadata and its expiry. The inner `None` caches a failed read.
    metadata: Mutex<Option<(Option<CoreProviderMetadata>, Instant)>>,
}

/// A sign-in that has begun. The browser keeps it, so that any replica can finish it.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    /// The path that was asked for.
    pub next: String,
}

impl Provider {
    pub fn new(
        issuer: String,
        client_id: String,
        client_secret_file: Option<PathBuf>,
        ca_file: Option<&Path>,
        scopes: Vec<String>,
        claims: Claims,
    ) -> anyhow::Result<Self> {
        let issuer = IssuerUrl::new(issuer).context("the issuer is not a URL")?;
        ensure!(is_https_or_loopback(issuer.url()), "the issuer's URL must begin with https://");
        let http = client_for(issuer.url(), ca_file)?.timeout(TIMEOUT).build()?;
        let (client_id, metadata) = (ClientId::new(client_id), Mutex::default());
        let provider =
            Self { issuer, client_id, client_secret_file, scopes, claims, http, metadata };
        provider.client_secret()?;
        Ok(provider)
    }

    pub(crate) fn origin(&self) -> String {
        self.issuer.url().origin().ascii_serialization()
    }

    /// Returns where to send the browser.
    pub(crate) async fn begin(
        &self,
        callback: Url,
        next: String,
    ) -> anyhow::Result<(Url, Attempt)> {
        let client = self.client(self.cached_metadata().await?, callback)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(self.scopes.iter().filter(|it| *it != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        Ok((url, Attempt { state: state.into_secret(), nonce, verifier, next }))
    }

    pub(crate) async fn finish(
        &self,
        callback: Url,
        attempt: Attempt,
        code: String,
    ) -> anyhow::Result<User> {
        let client = self.client(self.cached_metadata().await?, callback.clone())?;
        let exchange =
            client.exchange_code(AuthorizationCode::new(code))?.set_pkce_verifier(attempt.verifier);
        let http = self.http.clone();
        let tokens = exchange.request_async(&move |it| send(http.clone(), it)).await;
        let tokens = tokens.context("the provider gave no token")?;
        let token = tokens.id_token().context("the provider gave no ID token")?;

        // Read afresh, because the provider may have just changed its keys.
        let client = self.client(
            self.discover().await.context("the provider's keys can't be read")?,
            callback,
        )?;
        // As the API server does, this accepts a token that is meant for others as well.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let verified =
            token.claims(&verifier, &attempt.nonce).context("the ID token is not valid")?;

        // The library keeps only the standard claims, and groups are not among those.
        let payload =
            token.to_string().split('.').nth(1).map(|it| BASE64_URL_SAFE_NO_PAD.decode(it));
        let mut claims: serde_json::Map<_, _> =
            serde_json::from_slice(&payload.context("the ID token is empty")??)?;
        claims.extend(verified.email_verified().map(|it| ("email_verified".to_owned(), it.into())));
        self.claims.user(&claims.into(), &self.issuer)
    }

    fn client(&self, metadata: CoreProviderMetadata, callback: Url) -> anyhow::Result<Client> {
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|it| it.contains(&CoreClientAuthMethod::ClientSecretBasic));
        Ok(CoreClient::from_provider_metadata(
            metadata,
            self.client_id.clone(),
            self.client_secret()?,
        )
        .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
        .set_redirect_uri(RedirectUrl::from_url(callback)))
    }

    fn client_secret(&self) -> anyhow::Result<Option<ClientSecret>> {
        let secret = self.client_secret_file.as_deref().map(read_credential).transpose();
        Ok(secret.map_err(|why| anyhow!(why))?.map(ClientSecret::new))
    }

    async fn cached_metadata(&self) -> anyhow::Result<CoreProviderMetadata> {
        let mut cached = self.metadata.lock().await;
        let (metadata, _) = match &mut *cached {
            Some(known) if Instant::now() < known.1 => known,
            old => {
                let warn =
                    |error: &_| tracing::warn!("can't read the provider's settings: {error:#}");
                let metadata = self.discover().await.inspect_err(warn).ok();
                let lasts = if metadata.is_some() { METADATA_LASTS } else { FAILURE_LASTS };
                old.insert((metadata, Instant::now() + lasts))
            }
        };
        metadata
            .clone()
            .context("the provider's settings can't be read; the console's log says why")
    }

    async fn discover(&self) -> anyhow::Result<CoreProviderMetadata> {
        let http = self.http.clone();
        let found = CoreProviderMetadata::discover_async(self.issuer.clone(), &move |it| {
            send(http.clone(), it)
        })
        .await;
        let metadata = found?;
        // A token that is signed with the client's secret could be made by anyone who knows that.
        let mut algorithms = metadata.id_token_signing_alg_values_supported().clone();
        algorithms.retain(|it| !openidconnect::JwsSigningAlgorithm::uses_shared_secret(it));
        Ok(metadata.set_id_token_signing_alg_values_supported(algorithms))
    }
}

async fn send(http: reqwest::Client, request: HttpRequest) -> reqwest::Result<HttpResponse> {
    let answer = http.execute(request.try_into()?).await?;
    let mut response = HttpResponse::default();
    (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
    *response.body_mut() = answer.bytes().await?.into();
    Ok(response)
}
