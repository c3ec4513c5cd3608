//! Every caller's rules, kept current from the cluster.

mod lint;
mod outage;
mod snapshot;
mod sync;
mod watched;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use kuberein_decision::{Account, CallerContext, PolicySource};
use kuberein_engine::Stop;
use kuberein_record::Recorder;

use crate::stops::Stops;
pub use lint::Linter;
pub use outage::Watchdog;
pub use snapshot::Snapshot;
pub use watched::Watched;

pub struct Policies {
    pub watched: Watched,
    pub snapshot: ArcSwap<Snapshot>,
    pub stops: Stops,
    pub watchdog: Watchdog,
}

impl Policies {
    pub fn new(watched: Watched, stops: Stops, watchdog: Watchdog) -> Arc<Self> {
        Arc::new(Self { watched, snapshot: ArcSwap::default(), stops, watchdog })
    }

    /// Never returns.
    pub async fn keep_current(&self, recorder: &Recorder) {
        // A token can be accepted for this long after it was last reviewed.
        let token_lifetime = self.watchdog.grace + Duration::from_secs(120);
        sync::keep_current(&self.watched, &self.snapshot, recorder, token_lifetime).await;
    }

    /// Why no request can be answered, if none can.
    pub fn readiness(&self) -> Result<(), String> {
        self.snapshot.load().readiness()?;
        self.watchdog.check().map(drop)
    }
}

impl PolicySource for Policies {
    fn resolve(&self, account: Option<&Account>) -> Result<CallerContext, String> {
        let mut context = self.snapshot.load().context(account.ok_or("the caller is unknown")?)?;
        context.degraded.extend(self.watchdog.check()?);
        Ok(context)
    }

    fn stops(&self, account: Option<&Account>) -> Vec<Stop> {
        account.map(|it| self.stops.covering(it)).unwrap_or_default()
    }
}
