//! Whether the API server is checking who decides: the chart's ValidatingAdmissionPolicy.

use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use kube::Client;
use kube::api::PostParams;
use kube::core::Request;
use kuberein_cluster::{Stored, WatchCache, with_timeout};
use kuberein_crds::API_VERSION;
use kuberein_engine::json::sha256_hex;
use parking_lot::Mutex;
use serde_json::json;

const NAME: &str = "kuberein-guard";

pub struct Guard {
    client: Client,
    operator_namespace: String,
    policies: WatchCache,
    bindings: WatchCache,
    /// The guard's fingerprint when the API server was last seen to refuse a forged Approval.
    proven: Mutex<Option<String>>,
}

impl Guard {
    pub fn new(client: Client, operator_namespace: String) -> Self {
        Self {
            client,
            operator_namespace,
            policies: WatchCache::default(),
            bindings: WatchCache::default(),
            proven: Mutex::default(),
        }
    }

    /// Never returns.
    pub async fn follow(&self, changed: impl Fn()) {
        tokio::join!(
            self.policies.follow::<ValidatingAdmissionPolicy>(&self.client, None, |_| changed()),
            self.bindings
                .follow::<ValidatingAdmissionPolicyBinding>(&self.client, None, |_| changed()),
        );
    }

    pub fn caches(&self) -> [(&'static str, &WatchCache); 2] {
        [
            ("ValidatingAdmissionPolicy", &self.policies),
            ("ValidatingAdmissionPolicyBinding", &self.bindings),
        ]
    }

    /// Identifies the guard in force. It changes when the guard is edited or recreated, so that a
    /// decision forged in between does not count.
    pub async fn fingerprint(&self) -> Option<String> {
        let parts = [self.policies.get("", NAME)?, self.bindings.get("", NAME)?];
        let fingerprint =
            sha256_hex(&json!(parts.each_ref().map(|it| (it.uid(), it.generation()))).to_string());
        if self.proven.lock().as_ref() != Some(&fingerprint) {
            if !self.refuses_a_forgery().await {
                return None;
            }
            *self.proven.lock() = Some(fingerprint.clone());
        }
        Some(fingerprint)
    }

    /// Tests the guard with a dry run that creates an Approval which is already decided. It has no
    /// status, because the guard lets a restore create one that has.
    async fn refuses_a_forgery(&self) -> bool {
        let request = json!({
            "service_account": "", "service_account_uid": "", "digest": "", "environment": "prod", "blast_radius": 0,
            "action": {"kind": "custom", "name": "", "target": ""}, "rules": [], "asks": [], "expires_at": "",
        });
        let forgery = json!({
            "apiVersion": API_VERSION, "kind": "Approval", "metadata": {"name": "guard-check"},
            "spec": {"request": request, "decisions": {"platform": {"verdict": "approve", "by": ""}}},
        });
        let url = Request::new(format!(
            "/apis/{API_VERSION}/namespaces/{}/approvals",
            self.operator_namespace
        ));
        let dry_run = PostParams { dry_run: true, field_manager: None };
        let Ok(request) = url.create(&dry_run, forgery.to_string().into()) else { return false };
        let answer = with_timeout(self.client.request::<Stored>(request)).await;
        matches!(answer, Err(kube::Error::Api(status)) if status.message.contains(&format!("ValidatingAdmissionPolicy '{NAME}'")))
    }
}
