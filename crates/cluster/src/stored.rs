//! Any object as the API server holds it, with its spec and status left as text.
//!
//! One object that fails to decode would fail the whole list or watch, and let one tenant stall
//! everybody. So nothing that a user controls the shape of is decoded here: of managedFields, only the managers' names.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, Time};
use kube::Resource;
use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use kuberein_crds::approval::Approval;
use kuberein_crds::{API_VERSION, Status};
use kuberein_decision::approval::StoredApproval;
use kuberein_engine::{
    Code, Finding, MandateSpec, NonNullKey, Place, Stop, compile_mandate, compile_stop, document,
    json,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::last_applied;

pub(crate) const FIELD_MANAGER: &str = "kuberein";

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "RawObject")]
pub struct Stored {
    pub metadata: ObjectMeta,
    pub spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
    is_written_by_kuberein: bool,
    /// Keys that were applied as null. These can change while the generation stays the same.
    pub applied_nulls: Vec<&'static NonNullKey>,
}

#[derive(Deserialize)]
struct RawObject {
    #[serde(deserialize_with = "essentials")]
    metadata: ObjectMeta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

impl From<RawObject> for Stored {
    fn from(RawObject { mut metadata, spec, status }: RawObject) -> Self {
        // `essentials` kept only the managers' names, so these entries must not be written back.
        let managers = metadata.managed_fields.take().unwrap_or_default();
        let is_written_by_kuberein =
            managers.iter().any(|it| it.manager.as_deref() == Some(FIELD_MANAGER));
        let mut applied_nulls = Vec::new();
        if let Some(annotations) = &mut metadata.annotations {
            applied_nulls = last_applied::null_keys(annotations);
            // Other annotations can be large: kubectl's holds a copy of the whole object.
            annotations.retain(|key, _| key.starts_with("kuberein.io/"));
        }
        Self { metadata, spec, status, is_written_by_kuberein, applied_nulls }
    }
}

impl Stored {
    /// Whether it is so new that the rest of its backup may still be on its way.
    pub fn may_be_part_of_restore(&self) -> bool {
        const RESTORE_TAKES: SignedDuration = SignedDuration::from_hours(1);
        let created = self.metadata.creation_timestamp.as_ref();
        created.is_some_and(|created| Timestamp::now().duration_since(created.0) < RESTORE_TAKES)
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn generation(&self) -> i64 {
        self.metadata.generation.unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.as_ref()?.get(key).map(String::as_str)
    }

    /// Only annotations under `kuberein.io/` are kept.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub fn spec_as<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.spec.as_ref()?.get()).ok()
    }

    /// The same object, as if its spec were empty.
    pub fn without_spec(&self) -> Self {
        Self {
            metadata: self.metadata.clone(),
            spec: None,
            status: None,
            is_written_by_kuberein: self.is_written_by_kuberein,
            applied_nulls: Vec::new(),
        }
    }

    pub fn spec_value(&self) -> Result<Value, Finding> {
        let text = self.spec.as_deref().map_or("{}", RawValue::get);
        let mut spec = json::parse(text.as_bytes(), document::MAX_DEPTH).map_err(|error| {
            Finding::new(
                Code::InvalidFile,
                Place::default(),
                format!("the spec can't be read: {}", error.message),
                "simplify it",
            )
        })?;
        for key in &self.applied_nulls {
            key.restore(&mut spec);
        }
        Ok(spec)
    }

    pub fn as_mandate(&self) -> (Option<MandateSpec>, Vec<Finding>) {
        self.spec_value().map_or_else(|finding| (None, vec![finding]), compile_mandate)
    }

    pub fn as_approval(&self) -> Option<StoredApproval> {
        let (spec, status) = (self.spec_as()?, Some(self.status_as()?));
        Some(Approval { metadata: self.metadata.clone(), spec, status }.into())
    }

    /// `None` if it is being deleted, or names a namespace that it may not stop.
    pub fn as_stop(&self, operator_namespace: &str) -> Option<Stop> {
        let (spec, _) = compile_stop(self.spec_value().unwrap_or_default());
        let stop =
            Stop::new(self.namespace(), self.name(), spec, self.namespace() == operator_namespace);
        stop.filter(|_| self.metadata.deletion_timestamp.is_none())
    }

    /// Whether Kuberein is among its field managers. It is not for a copy that kubectl created.
    pub fn is_written_by_kuberein(&self) -> bool {
        self.is_written_by_kuberein
    }

    pub fn status(&self) -> Option<Status> {
        self.status_as()
    }

    pub fn status_as<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.status.as_ref()?.get()).ok()
    }

    /// A reference for an Event. `kind` must be one of Kuberein's own.
    pub fn reference(&self, kind: &str) -> ObjectReference {
        ObjectReference {
            api_version: Some(API_VERSION.to_owned()),
            kind: Some(kind.to_owned()),
            namespace: self.metadata.namespace.clone(),
            name: self.metadata.name.clone(),
            uid: self.metadata.uid.clone(),
            ..ObjectReference::default()
        }
    }
}

fn essentials<'de, D: Deserializer<'de>>(decoder: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Essentials {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        generation: Option<i64>,
        labels: Option<BTreeMap<String, String>>,
        annotations: Option<BTreeMap<String, String>>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Option<Time>,
        #[serde(default)]
        managed_fields: Vec<Manager>,
    }

    #[derive(Deserialize)]
    struct Manager {
        manager: Option<String>,
    }

    let Essentials {
        name,
        namespace,
        uid,
        resource_version,
        generation,
        labels,
        annotations,
        creation_timestamp,
        deletion_timestamp,
        managed_fields,
    } = Essentials::deserialize(decoder)?;
    Ok(ObjectMeta {
        name,
        namespace,
        uid,
        resource_version,
        generation,
        labels,
        annotations,
        creation_timestamp,
        deletion_timestamp,
        managed_fields: Some(
            managed_fields
                .into_iter()
                .map(|Manager { manager }| ManagedFieldsEntry { manager, ..Default::default() })
                .collect(),
        ),
        ..ObjectMeta::default()
    })
}

impl Resource for Stored {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
