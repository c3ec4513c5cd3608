//! Fetching artefacts in the background, so that a slow registry holds up no other policy.

use std::sync::Arc;
use std::time::Duration;

use kuberein_engine::Remote;
use kuberein_engine::detect::ExternalDetectors;
use tokio::sync::{Mutex, Semaphore, mpsc, watch};
use tokio::task::AbortHandle;

use kuberein_artefact::{ArtefactError, Pulled, Registries};

const TENANT_FETCHES_AT_ONCE: usize = 4;
const SLOWEST_RETRY: Duration = Duration::from_secs(60);

/// `None` until the first attempt has ended.
pub type FetchState = Option<Result<Pulled, ArtefactError>>;

pub struct Fetcher {
    pub registries: Registries,
    tenant_permits: Semaphore,
    /// Sent the namespace each time that one of its fetch attempts ends; `None` for the platform.
    updates: mpsc::UnboundedSender<Option<String>>,
    update_receiver: Mutex<mpsc::UnboundedReceiver<Option<String>>>,
}

/// A background fetch that retries until it succeeds or is dropped.
pub struct Fetch {
    state: watch::Receiver<FetchState>,
    task: AbortHandle,
}

impl Fetcher {
    pub fn new(registries: Registries) -> Self {
        let (updates, update_receiver) = mpsc::unbounded_channel();
        Self {
            registries,
            tenant_permits: Semaphore::new(TENANT_FETCHES_AT_ONCE),
            updates,
            update_receiver: Mutex::new(update_receiver),
        }
    }

    pub async fn next_update(&self) -> Option<String> {
        self.update_receiver.lock().await.recv().await.flatten()
    }

    pub fn start(
        self: &Arc<Self>,
        remote: Remote,
        namespace: Option<String>,
        detectors: ExternalDetectors,
    ) -> Fetch {
        let (fetcher, (sender, state)) = (Arc::clone(self), watch::channel(None));
        let task = tokio::spawn(async move {
            let mut pause = Duration::from_secs(1);
            loop {
                let permit = if namespace.is_some() {
                    fetcher.tenant_permits.acquire().await.ok()
                } else {
                    None
                };
                let result =
                    kuberein_artefact::pull(&fetcher.registries, &remote, &detectors).await;
                drop(permit);
                let is_done = result.is_ok();
                sender.send_replace(Some(result));
                let _ = fetcher.updates.send(namespace.clone());
                if is_done {
                    return;
                }
                tokio::time::sleep(pause).await;
                pause = SLOWEST_RETRY.min(2 * pause);
            }
        });
        Fetch { state, task: task.abort_handle() }
    }
}

impl Fetch {
    pub fn state(&self) -> FetchState {
        self.state.borrow().clone()
    }
}

impl Drop for Fetch {
    fn drop(&mut self) {
        self.task.abort();
    }
}
