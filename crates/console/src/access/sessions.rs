//! Sealed cookies. Replicas share only the key, so any of them can answer anyone.

use std::time::Duration;

use anyhow::{Context, ensure};
use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use cookie::{Cookie, CookieJar, Key, SameSite};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use kuberein_cluster::approvals::User;
use kuberein_cluster::secrets::{SESSION_SECRET, SESSION_SECRET_ENTRY};
use kuberein_cluster::with_timeout;
use kuberein_engine::later;
use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512};
use url::Url;

use super::person::Person;
use super::provider::Attempt;

const SESSION: &str = "session";
/// Takes the place of a session, so that another open tab does not sign the person in again.
const SIGNED_OUT: &str = "signed-out";
const ATTEMPT_LASTS: Duration = Duration::from_secs(600);
/// Each tab has a sign-in of its own. Beyond this many, the others' are dropped.
const MAX_ATTEMPTS: usize = 4;
/// Browsers drop a larger one without a word.
const MAX_COOKIE_BYTES: usize = 4096;
const MIN_KEY_BYTES: usize = 32;
const KEY_INTERVAL: Duration = Duration::from_secs(2);

pub struct Sessions {
    key: RwLock<Option<Key>>,
    is_https: bool,
    lifetime: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Session {
    pub person: Person,
    pub form_token: String,
}

impl Sessions {
    pub fn new(url: &Url, lifetime: Duration) -> Self {
        Self { key: RwLock::default(), is_https: url.scheme() == "https", lifetime }
    }

    /// Never returns.
    pub async fn follow_key(&self, client: &Client, operator_namespace: &str) {
        let secrets = Api::<Secret>::namespaced(client.clone(), operator_namespace);
        loop {
            match with_timeout(secrets.get(SESSION_SECRET)).await {
                Ok(secret) => {
                    let bytes = secret.data.and_then(|mut it| it.remove(SESSION_SECRET_ENTRY));
                    let bytes = bytes.filter(|it| it.0.len() >= MIN_KEY_BYTES);
                    *self.key.write() =
                        bytes.and_then(|it| Key::try_from(&Sha512::digest(it.0)[..]).ok());
                }
                Err(error) => {
                    tracing::warn!(%error, "can't read the key for sessions, which the operator makes")
                }
            }
            tokio::time::sleep(KEY_INTERVAL).await;
        }
    }

    pub fn has_key(&self) -> bool {
        self.key.read().is_some()
    }

    /// This, and each of the others that returns text, gives values for `Set-Cookie`.
    pub fn start(&self, user: &User) -> anyhow::Result<String> {
        let person = Person::new(&user.name, &user.groups);
        let session = Session { person, form_token: uuid::Uuid::new_v4().simple().to_string() };
        let cookie = self.seal(SESSION, &session, self.lifetime)?;
        ensure!(
            cookie.len() <= MAX_COOKIE_BYTES,
            "you are in {} groups, and a session holds about 200; have the provider send fewer",
            user.groups.len()
        );
        Ok(cookie)
    }

    pub fn open(&self, headers: &HeaderMap) -> Option<Session> {
        self.unseal(SESSION, headers)
    }

    pub fn end(&self) -> String {
        self.cookie(self.name(SESSION), SIGNED_OUT.to_owned()).to_string()
    }

    pub fn was_ended(&self, headers: &HeaderMap) -> bool {
        cookies(headers).any(|it| it.name() == self.name(SESSION) && it.value() == SIGNED_OUT)
    }

    pub fn remember(&self, attempt: &Attempt, headers: &HeaderMap) -> anyhow::Result<Vec<String>> {
        let prefix = self.name(&attempt_name(""));
        let others = cookies(headers).filter(|it| it.name().starts_with(&prefix));
        let dropped = others.collect::<Vec<_>>().into_iter().rev().skip(MAX_ATTEMPTS - 1);
        let own = self.seal(&attempt_name(&attempt.state), attempt, ATTEMPT_LASTS)?;
        Ok(dropped.map(|it| self.removal(it.name().to_owned())).chain([own]).collect())
    }

    /// The attempt that this browser began with this `state`, and the value that forgets it.
    pub fn recall(&self, state: &str, headers: &HeaderMap) -> Option<(Attempt, String)> {
        let name = attempt_name(state);
        Some((self.unseal(&name, headers)?, self.removal(self.name(&name))))
    }

    /// The seal covers the name, so that one kind of cookie can't pass for another.
    fn seal(
        &self,
        name: &str,
        content: &impl Serialize,
        lasts: Duration,
    ) -> anyhow::Result<String> {
        let key = self.key.read().clone().context("the key for sessions has not been read yet")?;
        let (name, mut jar) = (self.name(name), CookieJar::new());
        let value = serde_json::to_string(&(later(Timestamp::now(), lasts).as_second(), content))?;
        let mut cookie = self.cookie(name.clone(), value);
        cookie.set_max_age(lasts.try_into().ok());
        jar.private_mut(&key).add(cookie);
        jar.get(&name).map(Cookie::to_string).context("the cookie could not be sealed")
    }

    fn unseal<T: DeserializeOwned>(&self, name: &str, headers: &HeaderMap) -> Option<T> {
        let (name, key) = (self.name(name), self.key.read().clone()?);
        let sealed = cookies(headers).find(|it| it.name() == name)?;
        let cookie = CookieJar::new().private(&key).decrypt(sealed.into_owned())?;
        let (until, content): (i64, T) = serde_json::from_str(cookie.value()).ok()?;
        (Timestamp::now().as_second() < until).then_some(content)
    }

    fn removal(&self, name: String) -> String {
        let mut cookie = self.cookie(name, String::new());
        cookie.make_removal();
        cookie.to_string()
    }

    /// Lax, so that a link in a notification finds the session.
    fn cookie(&self, name: String, value: String) -> Cookie<'static> {
        let cookie = Cookie::build((name, value)).path("/").http_only(true).secure(self.is_https);
        cookie.same_site(SameSite::Lax).build()
    }

    /// No other host of the same domain can set a `__Host-` cookie.
    fn name(&self, name: &str) -> String {
        format!("{}kuberein-{name}", if self.is_https { "__Host-" } else { "" })
    }
}

fn attempt_name(state: &str) -> String {
    format!("sign-in-{state}")
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    // Another site's cookie may not be ASCII, and must not hide ours.
    let lines =
        headers.get_all(COOKIE).into_iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    lines.flat_map(Cookie::split_parse).flatten()
}

#[cfg(test)]
mod tests {
    use kuberein_decision::approval::Approver;

    use super::*;

    fn sessions(key: u8, lifetime: u64) -> Sessions {
        let url = "https://console.example".parse().unwrap();
        let sessions = Sessions::new(&url, Duration::from_secs(lifetime));
        *sessions.key.write() = Some(Key::from(&[key; 64]));
        sessions
    }

    fn user(groups: usize) -> User {
        let groups = (0..groups).map(|it| format!("oidc:{it:036}")).collect();
        User { name: format!("oidc:{}@example.com", "l".repeat(60)), groups }
    }

    fn sent_back(cookie: &str) -> HeaderMap {
        let pair = format!("théme=dark; {}", cookie.split(';').next().unwrap());
        HeaderMap::from_iter([(COOKIE, pair.into_bytes().try_into().unwrap())])
    }

    #[test]
    fn a_session_opens_only_under_its_key_and_in_its_time() {
        let cookie = sessions(1, 60).start(&user(1)).unwrap();
        assert!(cookie.starts_with("__Host-") && cookie.contains("HttpOnly; SameSite=Lax; Secure"));
        assert!(sessions(1, 60).open(&sent_back(&cookie)).is_some());
        assert!(sessions(2, 60).open(&sent_back(&cookie)).is_none());
        assert!(
            sessions(1, 60).open(&sent_back(&sessions(1, 0).start(&user(1)).unwrap())).is_none()
        );
    }

    #[test]
    fn two_hundred_groups_fit_and_many_more_are_refused() {
        let (sessions, lee) = (sessions(1, 60), user(200));
        let person = sessions.open(&sent_back(&sessions.start(&lee).unwrap())).unwrap().person;
        assert!(lee.groups.iter().all(|it| person.is_in_group(it)) && !person.is_in_group("oidc:"));
        assert!(sessions.start(&user(300)).unwrap_err().to_string().contains("300 groups"));
    }
}
