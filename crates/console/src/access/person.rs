//! A person, in a form that fits in a cookie.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kuberein_decision::approval::Approver;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Long enough that nobody can find a colliding group name, and short enough for 200 groups in one cookie.
const GROUP_DIGEST_BYTES: usize = 9;
const MAX_NAMES_BYTES: usize = 400;
const GROUP_DIGEST_CHARS: usize = GROUP_DIGEST_BYTES / 3 * 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    pub name: String,
    /// A digest of each group's name, end to end.
    groups: String,
    /// The names too, if they are few, so that people can see why nothing is for them.
    pub group_names: Option<String>,
    /// They could have given themselves the name of a group, so only their groups count.
    #[serde(skip)]
    pub may_pose_as_group: bool,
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
        Self {
            group_names: Some(groups.join(", ")).filter(|it| it.len() <= MAX_NAMES_BYTES),
            name: name.to_owned(),
            groups: groups.iter().map(|it| digest(it)).collect(),
            may_pose_as_group: false,
        }
    }
}

impl std::fmt::Display for Person {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.group_names.as_deref() {
            Some("") => write!(f, "You are {}, in no group.", self.name),
            Some(names) => write!(f, "You are {}, in {names}.", self.name),
            None => write!(f, "You are {}.", self.name),
        }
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

    fn is_named(&self, approver: &str) -> bool {
        approver == self.name && !self.may_pose_as_group || self.is_in_group(approver)
    }
}

fn digest(group: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(group).get(..GROUP_DIGEST_BYTES).unwrap_or_default())
}

/// Compares digests, so that the time taken says nothing of the secret.
pub fn is_same_secret(one: &str, other: &str) -> bool {
    Sha256::digest(one) == Sha256::digest(other)
}
