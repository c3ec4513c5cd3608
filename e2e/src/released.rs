//! Loading what an earlier release wrote, as an upgrade in place would find it.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Cluster, repository, text, with};

/// The kinds that other objects refer to by uid.
const REFERRED_TO: [&str; 4] = ["ServiceAccount", "ClusterPolicy", "Policy", "Mandate"];
const HISTORY_PERIOD_SECONDS: i64 = 600;

/// A folder of `e2e/tests/released`.
pub struct Released(pub &'static str);

impl Released {
    pub fn path(&self, file: &str) -> PathBuf {
        repository().join("e2e/tests/released").join(self.0).join(file)
    }

    pub fn lines(&self, file: &str) -> Vec<Value> {
        let lines = std::fs::read_to_string(self.path(file)).unwrap();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Call it before the guard, the operator or a webhook is there. Generations and statuses are kept.
    /// The API server chooses uids, so references follow them, and what can expire is moved up to now.
    pub fn load(&self, cluster: &Cluster) {
        let objects = self.lines("objects.jsonl");
        let created = objects.iter().map(|it| text(&it["metadata"]["creationTimestamp"]));
        let age = Timestamp::now().as_second() - seconds(created.max().unwrap());
        let (first, rest): (Vec<_>, Vec<_>) =
            objects.iter().partition(|it| REFERRED_TO.contains(&text(&it["kind"])));

        let mut uids = HashMap::new();
        for object in first {
            if let Some(name) = object["metadata"].get("namespace") {
                let kind = json!({"apiVersion": "v1", "kind": "Namespace"});
                cluster.apply(&[with(kind, json!({"metadata": {"name": name}}))]);
            }
            uids.insert(text(&object["metadata"]["uid"]), create(cluster, object));
        }
        for object in rest {
            let mut written = object.to_string();
            for (old, new) in &uids {
                // A Usage's name ends in the start of its Mandate's uid.
                written = written.replace(old, new).replace(&old[..8], &new[..8]);
            }
            create(cluster, &postponed(serde_json::from_str(&written).unwrap(), age));
        }
    }
}

/// Returns its new uid.
fn create(cluster: &Cluster, object: &Value) -> String {
    let mut object = object.clone();
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| !["uid", "resourceVersion"].contains(&key.as_str()));
    let has_status = object["status"].get("observedGeneration").is_some();
    // Only a change of spec raises a generation, so an object with a status is written that often.
    let generation =
        if has_status { object["metadata"]["generation"].as_i64().unwrap() } else { 1 };
    let mut stored = Value::Null;
    for step in 1..=generation {
        let mut version = object.clone();
        if step < generation {
            version["spec"] = match text(&object["kind"]) {
                "PolicyBundle" => json!({"broken": [step.to_string()]}),
                _ => json!({"step": step}),
            };
        }
        let verb = if step == 1 { "create" } else { "replace" };
        let said = cluster.kubectl_with(&format!("{verb} -o json -f -"), &version.to_string());
        stored = serde_json::from_str(&said).unwrap();
    }
    if has_status {
        let apply =
            "apply --server-side --subresource status --field-manager kuberein-operator -f -";
        object.as_object_mut().unwrap().remove("spec");
        cluster.kubectl_with(apply, &object.to_string());
    }
    text(&stored["metadata"]["uid"]).to_owned()
}

fn postponed(mut object: Value, by: i64) -> Value {
    for path in ["/spec/request/expires_at", "/status/since", "/status/until"] {
        if let Some(time) = object.pointer_mut(path) {
            *time = Timestamp::from_second(seconds(text(time)) + by).unwrap().to_string().into();
        }
    }
    let periods = object.pointer_mut("/spec/periods").and_then(Value::as_array_mut);
    for period in periods.into_iter().flatten() {
        let start = period["start"].as_i64().unwrap() + by;
        period["start"] = (start - start.rem_euclid(HISTORY_PERIOD_SECONDS)).into();
    }
    object
}

fn seconds(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_second()
}
