//! Following the two Secrets that the operator keeps: the record's key, and admission's secret paths.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use kuberein_cluster::secrets::{
    ADMISSION_PATH, ADMISSION_SECRET, ADMISSION_SECRET_ENTRIES, RECORD_SECRET, RECORD_SECRET_ENTRY,
};
use kuberein_cluster::with_timeout;
use kuberein_record::Recorder;
use kuberein_signing::PrivateKey;
use parking_lot::RwLock;
use sha2::{Digest, Sha256};

const INTERVAL: Duration = Duration::from_secs(5);
const INTERVAL_WHILE_MISSING: Duration = Duration::from_millis(250);

pub struct Secrets {
    api: Api<Secret>,
    /// The valid paths are kept as hashes, so that the time a comparison takes reveals nothing
    /// about them.
    admission_paths: RwLock<Vec<[u8; 32]>>,
}

impl Secrets {
    pub fn new(client: Client, operator_namespace: &str) -> Self {
        Self {
            api: Api::namespaced(client, operator_namespace),
            admission_paths: RwLock::default(),
        }
    }

    pub fn admits(&self, path: &str) -> bool {
        self.admission_paths.read().contains(&Sha256::digest(path).into())
    }

    /// Never returns. A key that the recorder was given at the start is kept.
    pub async fn follow(&self, recorder: &Recorder) {
        let has_own_key = recorder.has_key();
        loop {
            if let Some(entries) = self.read(ADMISSION_SECRET).await {
                let secrets = ADMISSION_SECRET_ENTRIES
                    .iter()
                    .filter_map(|key| entries.get(*key))
                    .filter(|it| !it.0.is_empty());
                let path = |secret: &ByteString| {
                    Sha256::new_with_prefix(ADMISSION_PATH)
                        .chain_update(&secret.0)
                        .finalize()
                        .into()
                };
                *self.admission_paths.write() = secrets.map(path).collect();
            }
            let pem = self
                .read(RECORD_SECRET)
                .await
                .and_then(|mut entries| entries.remove(RECORD_SECRET_ENTRY));
            let key = pem.and_then(|pem| PrivateKey::from_pem(str::from_utf8(&pem.0).ok()?));
            if let Some(key) = key.filter(|_| !has_own_key) {
                recorder.sign_with(key);
            }
            let has_both = recorder.has_key() && !self.admission_paths.read().is_empty();
            tokio::time::sleep(if has_both { INTERVAL } else { INTERVAL_WHILE_MISSING }).await;
        }
    }

    async fn read(&self, name: &str) -> Option<BTreeMap<String, ByteString>> {
        match with_timeout(self.api.get_opt(name)).await {
            Ok(secret) => secret?.data,
            Err(error) => {
                tracing::warn!(%error, name, "can't read a Secret");
                tokio::time::sleep(INTERVAL).await;
                None
            }
        }
    }
}
