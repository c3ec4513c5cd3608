//! A person, in a form that fits in a cookie.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kuberein_decision::approval::Approver;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Too many to find another name with the same digest, and few enough for 200 groups in one cookie.
const GROUP_DIGEST_BYTES: usize = 9;
const GROUP_DIGEST_CHARS: usize = GROUP_DIGEST_BYTES / 3 * 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    pub name: String,
    /// A digest of each group's name, end to end.
    groups: String,
}

/// The person at a page, and what they may see.
#[derive(Clone)]
pub struct Viewer {
    pub person: Person,
    /// Each form has it, and no other site can read it.
    pub form_token: String,
    /// What every link begins with.
    pub base: String,
    pub sees_overview: bool,
    /// The console vouches for them. Otherwise it is their own kubeconfig that acts.
    pub is_signed_in: bool,
}

impl Person {
    pub fn new(name: &str, groups: &[String]) -> Self {
        Self { name: name.to_owned(), groups: groups.iter().map(|it| digest(it)).collect() }
    }
}

impl Approver for Person {
    fn user_name(&self) -> &str {
        &self.name
    }

    fn is_in_group(&self, group: &str) -> bool {
        let wanted = digest(group);
        self.groups.as_bytes().chunks(GROUP_DIGEST_CHARS).any(|it| it == wanted.as_bytes())
    }
}

fn digest(group: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(group).get(..GROUP_DIGEST_BYTES).unwrap_or_default())
}

/// Compares digests, so that the time taken says nothing of the secret.
pub fn is_same_secret(one: &str, other: &str) -> bool {
    Sha256::digest(one) == Sha256::digest(other)
}
