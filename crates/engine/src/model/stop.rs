//! An order that blocks everything that some callers do.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{clip, printable};
use crate::time::Time;

/// Whom it stops, why, and for how long.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StopSpec {
    /// Why. The agent sees it. Required.
    #[schemars(length(min = 1, max = 1000))]
    pub reason: String,
    /// The one ServiceAccount to stop. Absent means every one in the namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), extend("pattern" = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub service_account: Option<String>,
    /// Its last instant, in RFC 3339. Absent means until it is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Time>,
    /// The namespace to stop, in place of the Stop's own. Only in Kuberein's own namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), extend("pattern" = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: Option<String>,
    /// Stops every namespace. Only in Kuberein's own namespace.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stop {
    /// The object's namespace and name.
    pub id: String,
    /// `None` for every namespace.
    pub namespace: Option<String>,
    /// `None` for every account.
    pub service_account: Option<String>,
    pub reason: String,
    pub until: Option<Time>,
}

impl Stop {
    /// `None` if it names a namespace that its own may not stop.
    pub fn new(namespace: &str, name: &str, spec: StopSpec, may_stop_others: bool) -> Option<Self> {
        let stopped = spec.namespace.unwrap_or_else(|| namespace.to_owned());
        (may_stop_others || stopped == namespace).then(|| Self {
            id: format!("{namespace}/{name}"),
            namespace: Some(stopped).filter(|_| !(spec.all && may_stop_others)),
            service_account: spec.service_account,
            reason: printable(&clip(spec.reason.trim(), 1000)).into_owned(),
            until: spec.until,
        })
    }

    pub fn is_over(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| now > until.0)
    }

    /// Of those in force, the one that lasts longest.
    pub fn in_force(stops: &[Self], now: Timestamp) -> Option<&Self> {
        let in_force = stops.iter().filter(|it| !it.is_over(now));
        in_force.max_by_key(|it| it.until.map_or(Timestamp::MAX, |it| it.0))
    }

    /// Such as "shop/bot until 2027-01-01T12:00:00Z".
    pub fn describe(&self) -> String {
        let whom = match (&self.namespace, &self.service_account) {
            (Some(namespace), Some(account)) => format!("{namespace}/{account}"),
            (Some(namespace), None) => format!("every agent in {namespace}"),
            (None, Some(account)) => format!("{account} in every namespace"),
            (None, None) => "every agent".to_owned(),
        };
        let until = self.until.map(|it| format!(" until {it}")).unwrap_or_default();
        printable(&format!("{whom}{until}")).into_owned()
    }
}
