//! Who a bearer token belongs to, and whether they may vouch for a human.

mod reviews;

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::{
    TokenReview, TokenReviewSpec, TokenReviewStatus, UserInfo,
};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::api::PostParams;
use kube::{Api, Client};
use kuberein_cluster::with_timeout;
use kuberein_crds::GROUP;
use kuberein_decision::Account;
use kuberein_server::Problem;
use kuberein_server::{Peer, Unverified};
use moka::future::Cache;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::limits::{Allowance, Pools};
use reviews::{Reviews, TokenHash};

const AUDIENCE: &str = "kuberein";
const MAX_TOKEN_BYTES: usize = 8192;
const MAX_REVIEWS_AT_ONCE: usize = 32;
/// How long a limit is remembered after its last use.
const UNUSED_FOR: Duration = Duration::from_secs(600);
const MAX_WAIT_FOR_A_TURN: Duration = Duration::from_secs(2);

/// What the API server has said of one token.
#[derive(Debug)]
pub struct Identity {
    pub account: Arc<Account>,
    pub allowance: Arc<Allowance>,
    user: UserInfo,
    token: TokenHash,
    expires: Option<Timestamp>,
}

/// `None` unless the user, as the API server describes it, is a ServiceAccount.
pub fn account_of(user: &UserInfo) -> Option<Account> {
    let extra = user.extra.as_ref();
    let credential =
        extra.and_then(|it| it.get("authentication.kubernetes.io/credential-id")?.first());
    let token_jti = credential.and_then(|id| id.strip_prefix("JTI=")).map(str::to_owned);
    Account::new(user.username.as_ref()?, user.uid.as_deref().unwrap_or_default(), token_jti)
}

pub struct Authenticator {
    client: Client,
    identities: Reviews<Arc<Identity>>,
    attesters: Reviews<()>,
    /// By user name.
    allowances: Cache<String, Arc<Allowance>>,
    namespaces: Cache<String, Arc<Pools>>,
    reviews: Semaphore,
}

impl Authenticator {
    /// `grace` is how long an answer may be used while the API server gives no newer one.
    pub fn new(client: Client, grace: Duration) -> Self {
        Self {
            client,
            identities: Reviews::new(grace, false),
            attesters: Reviews::new(grace, true),
            allowances: Cache::builder().time_to_idle(UNUSED_FOR).build(),
            namespaces: Cache::builder().time_to_idle(UNUSED_FOR).build(),
            reviews: Semaphore::new(MAX_REVIEWS_AT_ONCE),
        }
    }

    pub async fn identify(
        &self,
        token: Option<&str>,
        peer: &Peer,
    ) -> Result<Arc<Identity>, Problem> {
        let refuse = |problem: &str| {
            let how = format!(
                "`kubectl create token NAME --audience {AUDIENCE}` makes one, as does a projected volume"
            );
            Problem::new(
                StatusCode::UNAUTHORIZED,
                format!("{problem} a ServiceAccount token for the audience `{AUDIENCE}`; {how}"),
            )
        };
        let token =
            token.map(str::trim).filter(|token| (1..=MAX_TOKEN_BYTES).contains(&token.len()));
        let token = token.ok_or_else(|| refuse("send `Authorization: Bearer` and"))?;
        let hash = Sha256::digest(token).into();
        let identity = self
            .identities
            .get(hash, |is_known| self.review_token(token, hash, (!is_known).then_some(peer)))
            .await?;
        // The API server allows a minute past expiry, and the cache could add to that.
        let unexpired = identity
            .filter(|identity| identity.expires.is_none_or(|expires| Timestamp::now() < expires));
        unexpired.ok_or_else(|| refuse("the token has expired, is revoked, or is not"))
    }

    pub async fn may_attest(&self, identity: &Identity) -> Result<bool, Problem> {
        Ok(self.attesters.get(identity.token, |_| self.review_access(identity)).await?.is_some())
    }

    pub async fn allowance(&self, account: &Account) -> Arc<Allowance> {
        let fresh = async { Arc::new(Pools::of_namespace()) };
        let namespace = self.namespaces.get_with_by_ref(&account.namespace, fresh).await;
        let fresh = async { Arc::new(Allowance::new(namespace)) };
        self.allowances.get_with_by_ref(&account.user_name, fresh).await
    }

    async fn review_token(
        &self,
        token: &str,
        hash: TokenHash,
        stranger: Option<&Peer>,
    ) -> Result<Option<Arc<Identity>>, Problem> {
        if claims(token).is_none() {
            return Ok(None);
        }
        // A flood of bad tokens then waits only behind itself.
        let _turn = match stranger {
            Some(peer) => Some(peer.turn(Unverified::Token).await?),
            None => None,
        };
        let spec = TokenReviewSpec {
            token: Some(token.to_owned()),
            audiences: Some(vec![AUDIENCE.to_owned()]),
        };
        let review = TokenReview { spec, ..TokenReview::default() };
        let review =
            self.ask(Api::all(self.client.clone()).create(&PostParams::default(), &review)).await?;
        let Some(Confirmed { account, user, expires }) =
            review.status.and_then(|it| confirmed(it, token))
        else {
            return Ok(None);
        };
        let allowance = self.allowance(&account).await;
        Ok(Some(Arc::new(Identity {
            account: Arc::new(account),
            allowance,
            user,
            token: hash,
            expires,
        })))
    }

    async fn review_access(&self, identity: &Identity) -> Result<Option<()>, Problem> {
        let UserInfo { username: user, uid, groups, extra } = identity.user.clone();
        let attest = ResourceAttributes {
            namespace: Some(identity.account.namespace.clone()),
            group: Some(GROUP.to_owned()),
            resource: Some("humans".to_owned()),
            verb: Some("attest".to_owned()),
            ..ResourceAttributes::default()
        };
        let spec = SubjectAccessReviewSpec {
            user,
            uid,
            groups,
            extra,
            resource_attributes: Some(attest),
            ..Default::default()
        };
        let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        let review =
            self.ask(Api::all(self.client.clone()).create(&PostParams::default(), &review)).await?;
        Ok(review.status.is_some_and(|status| status.allowed).then_some(()))
    }

    async fn ask<T>(&self, review: impl Future<Output = kube::Result<T>>) -> Result<T, Problem> {
        let _turn = tokio::time::timeout(MAX_WAIT_FOR_A_TURN, self.reviews.acquire())
            .await
            .map_err(|_| Problem::too_many("too many new tokens are waiting to be checked"))?;
        with_timeout(review).await.map_err(|error| {
            tracing::warn!(%error, "can't have a caller reviewed");
            Problem::unavailable("the API server could not be asked about this token")
        })
    }
}

struct Confirmed {
    account: Account,
    user: UserInfo,
    expires: Option<Timestamp>,
}

fn confirmed(status: TokenReviewStatus, token: &str) -> Option<Confirmed> {
    // An authenticator that knows nothing of audiences says yes and leaves them out.
    if !status.authenticated? || !status.audiences?.iter().any(|audience| audience == AUDIENCE) {
        return None;
    }
    let Claims { jti, exp } = claims(token)?;
    let expires = exp.and_then(|seconds| Timestamp::from_second(seconds).ok());
    let user = status.user?;
    Some(Confirmed { account: Account { token_jti: jti, ..account_of(&user)? }, user, expires })
}

#[derive(Deserialize)]
struct Claims {
    jti: Option<String>,
    exp: Option<i64>,
}

/// To be believed only once the API server has accepted the token.
fn claims(token: &str) -> Option<Claims> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reviewed(user: &str, audiences: Option<&str>) -> Option<Confirmed> {
        let status = TokenReviewStatus {
            authenticated: Some(true),
            audiences: audiences.map(|audience| vec![audience.to_owned()]),
            user: Some(UserInfo { username: Some(user.to_owned()), ..UserInfo::default() }),
            error: None,
        };
        let token =
            format!("h.{}.s", BASE64_URL_SAFE_NO_PAD.encode(r#"{"jti":"j1","exp":1800000000}"#));
        confirmed(status, &token)
    }

    #[test]
    fn only_a_service_account_confirmed_for_our_audience_is_a_caller() {
        let identity = reviewed("system:serviceaccount:shop:bot", Some("kuberein")).unwrap();
        assert_eq!((&*identity.account.namespace, &*identity.account.name), ("shop", "bot"));
        assert_eq!(identity.account.token_jti.as_deref(), Some("j1"));
        assert_eq!(identity.expires.unwrap().as_second(), 1_800_000_000);

        assert!(reviewed("system:serviceaccount:shop:bot", None).is_none());
        assert!(reviewed("system:serviceaccount:shop:bot", Some("api")).is_none());
        assert!(reviewed("admin", Some("kuberein")).is_none());
    }
}
