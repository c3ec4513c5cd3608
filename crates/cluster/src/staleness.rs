//! How long ago a watch last showed that it is alive.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use kube::Client;
use parking_lot::Mutex;
use prometheus_client::encoding::{EncodeMetric, MetricEncoder};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::{MetricType, TypedMetric};
use prometheus_client::registry::Registry;

#[derive(Clone, Debug)]
pub struct Staleness(Arc<Mutex<Instant>>);

impl Default for Staleness {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }
}

impl Staleness {
    pub fn export<'a>(
        kinds: impl IntoIterator<Item = (&'static str, &'a Self)>,
        registry: &mut Registry,
    ) {
        let family = Family::<[(&str, &str); 1], Exported>::default();
        for (kind, staleness) in kinds {
            family.get_or_create(&[("kind", kind)]).0.get_or_init(|| staleness.clone());
        }
        registry.register(
            "watch_staleness_seconds",
            "Since a watch last showed that it is alive",
            family,
        );
    }

    pub fn get(&self) -> Duration {
        self.0.lock().elapsed()
    }

    pub fn reset(&self) {
        *self.0.lock() = Instant::now();
    }

    /// Returns a client that resets the staleness whenever the server accepts a request. A quiet
    /// watch's only sign of life is its renewal, and kube does not report that.
    pub(crate) fn observing(&self, client: &Client) -> Client {
        let (client, staleness) = (client.clone(), self.clone());
        let send = move |request| {
            let (client, staleness) = (client.clone(), staleness.clone());
            async move {
                let response = client.send(request).await?;
                if response.status().is_success() {
                    staleness.reset();
                }
                Ok::<_, kube::Error>(response)
            }
        };
        Client::new(tower::service_fn(send), "default")
    }
}

#[derive(Debug, Default)]
struct Exported(OnceLock<Staleness>);

impl TypedMetric for Exported {
    const TYPE: MetricType = MetricType::Gauge;
}

impl EncodeMetric for Exported {
    fn encode(&self, mut encoder: MetricEncoder<'_>) -> fmt::Result {
        encoder.encode_gauge(&self.0.get().map_or(0.0, |staleness| staleness.get().as_secs_f64()))
    }

    fn metric_type(&self) -> MetricType {
        Self::TYPE
    }
}
