//! Noticing that a watch has stopped, so that old rules are not served in silence.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use kuberein_cluster::Staleness;
use kuberein_engine::text::listed;

/// A healthy watch is renewed every 20 s.
const STALE_AFTER: Duration = Duration::from_secs(27);
const INTERVAL: Duration = Duration::from_millis(500);

pub struct Watchdog {
    /// Each watched kind, with its staleness.
    watches: Vec<(&'static str, Staleness)>,
    /// How long old rules are still served.
    pub grace: Duration,
    outage: ArcSwapOption<Outage>,
}

struct Outage {
    message: String,
    is_past_grace: bool,
}

impl Watchdog {
    pub fn new(watches: Vec<(&'static str, Staleness)>, grace: Duration) -> Self {
        Self { watches, grace, outage: ArcSwapOption::empty() }
    }

    /// What callers must be told of an outage. It is an error once the grace is over.
    pub fn check(&self) -> Result<Option<String>, String> {
        match &*self.outage.load() {
            Some(outage) if outage.is_past_grace => Err(outage.message.clone()),
            outage => Ok(outage.as_ref().map(|it| it.message.clone())),
        }
    }

    /// Never returns.
    pub async fn run(&self) {
        loop {
            let outage = self.outage();
            if let Some(outage) = outage.as_ref().filter(|_| self.outage.load().is_none()) {
                tracing::warn!("{}", outage.message);
            }
            self.outage.store(outage.map(Arc::new));
            tokio::time::sleep(INTERVAL).await;
        }
    }

    fn outage(&self) -> Option<Outage> {
        let ages = self.watches.iter().map(|(kind, staleness)| (*kind, staleness.get()));
        let (kinds, ages): (Vec<_>, Vec<_>) = ages.filter(|(_, age)| *age > STALE_AFTER).unzip();
        let longest = ages.into_iter().max()?;
        let (kinds, seconds) = (listed(kinds), longest.as_secs());
        Some(Outage {
            message: format!(
                "this replica has not been able to watch {kinds} for {seconds} s, so its rules may be out of date"
            ),
            is_past_grace: longest > self.grace,
        })
    }
}
