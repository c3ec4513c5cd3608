//! The latest verdicts, as far as Events tell of them.

use std::cmp::Reverse;

use jiff::Timestamp;
use k8s_openapi::api::events::v1::Event;
use kube::api::ListParams;
use kube::{Api, Client};
use kuberein_cluster::event::WEBHOOK;
use kuberein_cluster::event::{ALLOWED, BEFORE_POLICY_HASH};
use kuberein_cluster::with_timeout;

/// The API server lists Events by name, so the newest can be on any page.
const PAGE: u32 = 1000;
const MAX_PAGES: usize = 10;
/// Allowed verdicts and all others each get this many places, so that neither crowds the other out.
const MAX_KEPT: usize = 25;

#[derive(Default)]
pub struct Verdicts {
    /// The newest first.
    pub latest: Vec<Verdict>,
    /// There were too many Events to read them all.
    pub is_partial: bool,
}

pub struct Verdict {
    pub time: Timestamp,
    pub namespace: String,
    pub service_account: String,
    /// The Event's, such as `Blocked`.
    pub reason: String,
    pub note: String,
    pub count: i32,
}

pub async fn read(client: &Client, namespace: Option<&str>) -> kube::Result<Verdicts> {
    let events: Api<Event> = match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    };
    let selector = format!("reportingController={WEBHOOK},regarding.kind=ServiceAccount");
    let (mut params, mut all) = (ListParams::default().fields(&selector).limit(PAGE), Vec::new());
    for _ in 0..MAX_PAGES {
        let page = with_timeout(events.list(&params)).await?;
        all.extend(page.items.into_iter().filter_map(verdict));
        params.continue_token = page.metadata.continue_.filter(|it| !it.is_empty());
        if params.continue_token.is_none() {
            break;
        }
    }
    all.sort_by_key(|it| Reverse(it.time));
    let (mut allowed, mut others) = (0..MAX_KEPT, 0..MAX_KEPT);
    all.retain(|it| if it.reason == ALLOWED { allowed.next() } else { others.next() }.is_some());
    Ok(Verdicts { latest: all, is_partial: params.continue_token.is_some() })
}

fn verdict(event: Event) -> Option<Verdict> {
    let series = event.series.map(|it| (it.last_observed_time, it.count));
    let (time, count) = series.or(event.event_time.map(|time| (time, 1)))?;
    let note = event.note?;
    Some(Verdict {
        time: time.0,
        namespace: event.metadata.namespace?,
        service_account: event.regarding?.name?,
        reason: event.reason?,
        // The hash would take more room than all the rest.
        note: note.rsplit_once(BEFORE_POLICY_HASH).map_or(&*note, |(before, _)| before).to_owned(),
        count,
    })
}
