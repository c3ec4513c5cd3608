//! How much of each budget and each limit has been used.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::Client;
use kuberein_cluster::Stored;
use kuberein_crds::{Counter, CounterSpec, Mandate, Usage, UsageSpec};
use kuberein_engine::Caps;

use crate::layers::list;

pub struct Budget {
    pub namespace: String,
    pub service_account: String,
    pub mandate: String,
    /// One for each cap that it has.
    pub gauges: Vec<Gauge>,
}

pub struct Gauge {
    pub unit: &'static str,
    pub used: u64,
    pub cap: u64,
}

pub struct Limits {
    pub namespace: String,
    /// `None` for the counts of the whole namespace.
    pub service_account: Option<String>,
    /// Such as `PAY-001 12 of 20 in 1h`.
    pub counts: Vec<String>,
}

impl Gauge {
    pub fn percent(&self) -> u128 {
        (u128::from(self.used) * 100).checked_div(self.cap.into()).unwrap_or(0)
    }
}

/// The Mandates that have a budget, the fullest first.
pub async fn budgets(client: &Client, namespace: Option<&str>) -> kube::Result<Vec<Budget>> {
    let usages = list::<Usage>(client, namespace).await?;
    let usages = usages.iter().filter_map(Stored::spec_as::<UsageSpec>);
    let spent: HashMap<_, _> = usages.map(|it| (it.mandate_uid, it.spent)).collect();
    let budget = |mandate: &Stored| {
        let spec = mandate.as_mandate().0?;
        let Caps { steps, tokens, money_cents, seconds } = spec.budget?;
        let spent = spent.get(mandate.uid()).cloned().unwrap_or_default();
        let elapsed =
            spent.first_seen.map_or(0, |it| Timestamp::now().duration_since(it).as_secs());
        let all = [
            ("steps", spent.steps, steps),
            ("tokens", spent.tokens, tokens),
            ("cents", spent.money_cents, money_cents),
            ("seconds", elapsed.min(seconds.try_into().unwrap_or(i64::MAX)), seconds),
        ];
        let gauges: Vec<_> = (all.into_iter().filter(|(.., cap)| *cap > 0))
            .map(|(unit, used, cap)| Gauge { unit, used: used.try_into().unwrap_or(0), cap })
            .collect();
        (!gauges.is_empty()).then(|| Budget {
            namespace: mandate.namespace().to_owned(),
            service_account: spec.service_account,
            mandate: mandate.name().to_owned(),
            gauges,
        })
    };
    let mut budgets: Vec<_> =
        list::<Mandate>(client, namespace).await?.iter().filter_map(budget).collect();
    budgets.sort_by_key(|it| std::cmp::Reverse(it.gauges.iter().map(Gauge::percent).max()));
    Ok(budgets)
}

/// The callers that have something in a rule's window now.
pub async fn limits(client: &Client, namespace: Option<&str>) -> kube::Result<Vec<Limits>> {
    let limits = |counter: &Stored| {
        let CounterSpec { service_account, counts, .. } = counter.spec_as()?;
        let counts: Vec<_> = counts.describe(Timestamp::now()).collect();
        let namespace = counter.namespace().to_owned();
        (!counts.is_empty()).then_some(Limits { namespace, service_account, counts })
    };
    Ok(list::<Counter>(client, namespace).await?.iter().filter_map(limits).collect())
}
