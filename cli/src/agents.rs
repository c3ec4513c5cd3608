//! `NAMESPACE[/ACCOUNT]` as an argument.

use std::str::FromStr;

use kuberein_overview::is_name;

/// Every agent in a namespace, or one ServiceAccount.
#[derive(Clone)]
pub struct Agents {
    pub namespace: String,
    pub service_account: Option<String>,
}

impl Agents {
    pub fn include(&self, namespace: &str, service_account: &str) -> bool {
        self.namespace == namespace
            && self.service_account.as_ref().is_none_or(|it| it == service_account)
    }
}

impl FromStr for Agents {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (namespace, account) =
            text.split_once('/').map_or((text, None), |(one, other)| (one, Some(other)));
        if !is_name(namespace) || !account.is_none_or(is_name) {
            return Err(
                "write a namespace, or a namespace and a ServiceAccount as in shop/support-agent",
            );
        }
        Ok(Self { namespace: namespace.to_owned(), service_account: account.map(str::to_owned) })
    }
}
