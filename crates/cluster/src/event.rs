//! Writing Kubernetes Events within the API server's limits.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::{Event, EventSeries};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Client;
use kube::api::{Api, ObjectMeta, Patch, PatchParams, PostParams};
use kuberein_engine::text::{clip_bytes, printable};
use serde_json::json;

use crate::api::with_timeout;

/// The `reportingController` of the webhook's Events.
pub const WEBHOOK: &str = "kuberein.io/webhook";
pub const MAX_NOTE_BYTES: usize = 1024;
/// The reasons of the Events that count a candidate's disagreements, which `kuberein status` adds up.
pub const CANDIDATE_STRICTER: &str = "CandidateStricter";
pub const CANDIDATE_LOOSER: &str = "CandidateLooser";

/// The prefix of the note in each of a candidate's disagreement Events.
pub fn candidate_label(revision: &str) -> String {
    format!("Candidate {}", revision.get(..12).unwrap_or(revision))
}

#[derive(Clone, Debug)]
pub struct EventDetails {
    pub regarding: ObjectReference,
    pub is_warning: bool,
    pub reason: &'static str,
    pub note: String,
}

/// One process that writes Events.
#[derive(Clone)]
pub struct EventRecorder {
    client: Client,
    controller: &'static str,
    action: &'static str,
    instance: String,
}

impl EventRecorder {
    pub fn new(client: Client, controller: &'static str, action: &'static str) -> Self {
        let host = std::env::var("HOSTNAME").ok().filter(|host| !host.is_empty());
        let instance = host.unwrap_or_else(|| format!("pid-{}", std::process::id()));
        Self { client, controller, action, instance: clip_bytes(&instance, 128) }
    }

    /// Returns the new Event's name.
    pub async fn create(
        &self,
        notice: &EventDetails,
        first: Timestamp,
        count: u64,
        last: Timestamp,
    ) -> kube::Result<String> {
        let subject = notice.regarding.name.as_deref().unwrap_or_default();
        let stem: String = subject.chars().take(200).collect();
        let name =
            format!("{}.{}", stem.trim_end_matches(['.', '-']), uuid::Uuid::new_v4().simple());
        let event = Event {
            metadata: ObjectMeta { name: Some(name.clone()), ..ObjectMeta::default() },
            regarding: Some(notice.regarding.clone()),
            type_: Some(if notice.is_warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(notice.reason.to_owned()),
            note: Some(clip_bytes(&printable(&notice.note), MAX_NOTE_BYTES)),
            action: Some(self.action.to_owned()),
            event_time: Some(MicroTime(first)),
            series: (count > 1).then(|| series(count, last)),
            reporting_controller: Some(self.controller.to_owned()),
            reporting_instance: Some(self.instance.clone()),
            ..Event::default()
        };
        with_timeout(self.api(notice).create(&PostParams::default(), &event)).await?;
        Ok(name)
    }

    /// Raises an Event's count, which is the only thing in it that can change.
    pub async fn recount(
        &self,
        notice: &EventDetails,
        name: &str,
        count: u64,
        last: Timestamp,
    ) -> kube::Result<()> {
        let patch = Patch::Merge(json!({"series": series(count, last)}));
        with_timeout(self.api(notice).patch(name, &PatchParams::default(), &patch)).await.map(drop)
    }

    fn api(&self, notice: &EventDetails) -> Api<Event> {
        Api::namespaced(
            self.client.clone(),
            notice.regarding.namespace.as_deref().unwrap_or("default"),
        )
    }
}

fn series(count: u64, last: Timestamp) -> EventSeries {
    EventSeries { count: count.try_into().unwrap_or(i32::MAX), last_observed_time: MicroTime(last) }
}

/// Whether an Event could not be created because its namespace is terminating, or gone.
pub fn is_namespace_closed(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else { return false };
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    status.code == 404 || causes.any(|cause| cause.reason == "NamespaceTerminating")
}

/// The reason of the Events for actions that were allowed.
pub const ALLOWED: &str = "Allowed";
/// In the note of a verdict's Event, this stands before the hash that ends it.
pub const BEFORE_POLICY_HASH: &str = "; policy hash ";
