//! From an ID token's claims to a user name and groups, as the API server would have them.

use anyhow::{Context, bail, ensure};
use kuberein_cluster::approvals::User;
use serde_json::Value;

/// Kubernetes keeps these names for itself. `system:authenticated` would be everyone whom the provider knows.
const RESERVED: &str = "system:";

/// Each is as the API server's `--oidc-` flag of the same name.
pub struct Claims {
    pub username_claim: String,
    pub username_prefix: Option<String>,
    pub groups_claim: String,
    pub groups_prefix: String,
}

impl Claims {
    /// A rule's `approvers` has users and groups in one list, and with many providers people choose their own names.
    pub(crate) fn lets_people_pose_as_groups(&self) -> bool {
        let prefix = match self.username_prefix.as_deref() {
            // The prefix is then the issuer's URL.
            None | Some("") => return false,
            Some("-") => "",
            Some(prefix) => prefix,
        };
        !matches!(&*self.username_claim, "email" | "sub") && self.groups_prefix.starts_with(prefix)
    }

    pub(super) fn user(&self, claims: &Value, issuer: &str) -> anyhow::Result<User> {
        let Self { username_claim, username_prefix, groups_claim, groups_prefix } = self;
        let name = claims.get(username_claim).and_then(Value::as_str).filter(|it| !it.is_empty());
        let name = name.with_context(|| {
            format!("the ID token has no claim `{username_claim}` to name you by")
        })?;
        let is_email = username_claim == "email";
        let is_verified = claims.get("email_verified").is_none_or(|it| *it == true);
        ensure!(!is_email || is_verified, "the provider has not verified your e-mail address");
        let name = match username_prefix.as_deref() {
            None | Some("") if !is_email => format!("{issuer}#{name}"),
            None | Some("-") => name.to_owned(),
            Some(prefix) => format!("{prefix}{name}"),
        };
        ensure!(!name.starts_with(RESERVED), "a name that begins with `{RESERVED}` can't sign in");

        let groups = match claims.get(groups_claim) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(groups)) => groups.as_slice(),
            Some(group @ Value::String(_)) => std::slice::from_ref(group),
            Some(_) => bail!("the claim `{groups_claim}` is neither text nor a list"),
        };
        let groups =
            groups.iter().filter_map(Value::as_str).map(|it| format!("{groups_prefix}{it}"));
        Ok(User { name, groups: groups.filter(|it| !it.starts_with(RESERVED)).collect() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn user(claim: &str, prefix: Option<&str>, claims: Value) -> String {
        let mapping = Claims {
            username_claim: claim.into(),
            username_prefix: prefix.map(str::to_owned),
            groups_claim: "groups".into(),
            groups_prefix: String::new(),
        };
        let user = mapping.user(&claims, "https://id.example");
        user.map_or_else(|error| error.to_string(), |it| format!("{} {:?}", it.name, it.groups))
    }

    #[test]
    fn names_get_the_prefix_that_the_api_server_would_give_them() {
        let lee = || json!({"sub": "7", "email": "lee@example.com", "groups": "leads"});
        assert_eq!(user("email", None, lee()), r#"lee@example.com ["leads"]"#);
        assert_eq!(user("email", Some("oidc:"), lee()), r#"oidc:lee@example.com ["leads"]"#);
        assert_eq!(user("sub", None, lee()), r#"https://id.example#7 ["leads"]"#);
        assert_eq!(user("sub", Some("-"), lee()), r#"7 ["leads"]"#);
    }

    #[test]
    fn a_chosen_name_can_pass_for_a_group_unless_the_prefixes_keep_them_apart() {
        let can = |claim: &str, user: &str, group: &str| {
            let (username_claim, username_prefix) = (claim.into(), Some(user.into()));
            Claims {
                username_claim,
                username_prefix,
                groups_claim: "g".into(),
                groups_prefix: group.into(),
            }
            .lets_people_pose_as_groups()
        };
        assert!(can("nickname", "-", "oidc:") && can("nickname", "oidc:", "oidc:"));
        assert!(
            !can("nickname", "user:", "group:")
                && !can("nickname", "", "")
                && !can("email", "-", "")
        );
    }

    #[test]
    fn an_unverified_address_and_kubernetes_own_names_count_for_nothing() {
        let unverified = json!({"email": "lee@example.com", "email_verified": false});
        assert!(user("email", None, unverified).contains("not verified"));
        assert!(user("email", None, json!({"sub": "7"})).contains("no claim `email`"));
        assert!(user("sub", Some("-"), json!({"sub": "system:admin"})).contains("can't sign in"));
        let groups = json!({"sub": "7", "groups": ["system:masters", "cooks"]});
        assert_eq!(user("sub", Some("-"), groups), r#"7 ["cooks"]"#);
    }
}
