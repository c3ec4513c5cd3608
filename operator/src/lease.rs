//! Leader election on a Lease. No clock but this process's own is trusted.

use std::time::Duration;

use anyhow::anyhow;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, OwnerReference};
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use kuberein_cluster::with_timeout;
use tokio::time::{Instant, sleep, timeout_at};

const NAME: &str = "kuberein-operator";
/// Others take over once they have seen no renewal for this long.
const DURATION: Duration = Duration::from_secs(15);
/// The leader stops after failing to renew for this long, which is before others may take over.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Election {
    leases: Api<Lease>,
    identity: String,
}

impl Election {
    pub fn new(client: Client, namespace: &str) -> Self {
        // A restarted container has the same host name, and is not the same leader.
        let identity = format!(
            "{}_{}",
            std::env::var("HOSTNAME").unwrap_or_default(),
            uuid::Uuid::new_v4().simple()
        );
        Self { leases: Api::namespaced(client, namespace), identity }
    }

    /// Waits to become leader, and returns a time from just before the Lease was taken.
    pub async fn win(&self, owners: &[OwnerReference]) -> Instant {
        let mut seen = (None, Instant::now());
        loop {
            let began = Instant::now();
            match self.try_to_win(&mut seen, owners).await {
                Ok(true) => return began,
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, "can't take the Lease"),
            }
            sleep(RETRY).await;
        }
    }

    /// `seen` is the Lease's last resourceVersion, and when this process first saw it.
    async fn try_to_win(
        &self,
        seen: &mut (Option<String>, Instant),
        owners: &[OwnerReference],
    ) -> kube::Result<bool> {
        let Some(lease) = with_timeout(self.leases.get_opt(NAME)).await? else {
            // A Lease that was deleted may have a holder still.
            if seen.0.is_some() && seen.1.elapsed() < DURATION + RETRY {
                return Ok(false);
            }
            let metadata = ObjectMeta {
                name: Some(NAME.to_owned()),
                owner_references: Some(owners.to_vec()),
                ..ObjectMeta::default()
            };
            return with_timeout(
                self.leases.create(&PostParams::default(), &self.held_by_us(metadata)),
            )
            .await
            .map(|_| true);
        };
        if seen.0 != lease.metadata.resource_version {
            *seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        if holder(&lease).is_some_and(|holder| holder != self.identity)
            && seen.1.elapsed() < DURATION
        {
            return Ok(false);
        }
        self.replace(self.held_by_us(lease.metadata)).await.map(|()| true)
    }

    /// Renews the Lease until that fails for good, and says why.
    pub async fn hold(&self, mut renewed: Instant) -> anyhow::Error {
        loop {
            let attempt = async {
                sleep(RETRY).await;
                (Instant::now(), self.update(|lease| self.held_by_us(lease.metadata)).await)
            };
            match timeout_at(renewed + RENEW_DEADLINE, attempt).await {
                Ok((began, Ok(true))) => renewed = began,
                Ok((_, Ok(false))) => {
                    return anyhow!("lost the lead: another operator has the Lease");
                }
                Ok((_, Err(error))) => tracing::warn!(%error, "can't renew the Lease"),
                Err(_) => {
                    return anyhow!(
                        "lost the lead: the Lease could not be renewed for {RENEW_DEADLINE:?}"
                    );
                }
            }
        }
    }

    pub async fn resign(&self) {
        let release = self.update(|lease| Lease { spec: None, ..lease });
        if !matches!(tokio::time::timeout(RETRY, release).await, Ok(Ok(_))) {
            tracing::warn!("can't release the Lease; it will run out");
        }
    }

    /// Changes the Lease if it is ours, and says whether it was.
    async fn update(&self, change: impl FnOnce(Lease) -> Lease) -> kube::Result<bool> {
        match self.leases.get_opt(NAME).await? {
            Some(lease) if holder(&lease) == Some(&self.identity) => {
                self.replace(change(lease)).await.map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// Fails if anyone has written the Lease since it was read.
    async fn replace(&self, lease: Lease) -> kube::Result<()> {
        with_timeout(self.leases.replace(NAME, &PostParams::default(), &lease)).await.map(drop)
    }

    fn held_by_us(&self, metadata: ObjectMeta) -> Lease {
        let spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION.as_secs() as i32),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..LeaseSpec::default()
        };
        Lease { metadata, spec: Some(spec) }
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}
