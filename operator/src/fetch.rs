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
pub type State = Option<Result<Pulled, ArtefactError>>;

pub struct Fetcher {
    pub registries: Registries,
    tenant_turns: Semaphore,
    /// Takes the namespace whose fetch has news; `None` for the platform.
    news: mpsc::UnboundedSender<Option<String>>,
    listener: Mutex<mpsc::UnboundedReceiver<Option<String>>>,
}

/// It stops trying when it is dropped.
pub struct Fetch {
    state: watch::Receiver<State>,
    task: AbortHandle,
}

impl Fetcher {
    pub fn new(registries: Registries) -> Self {
        let (news, listener) = mpsc::unbounded_channel();
        Self {
            registries,
            tenant_turns: Semaphore::new(TENANT_FETCHES_AT_ONCE),
            news,
            listener: Mutex::new(listener),
        }
    }

    pub async fn next_news(&self) -> Option<String> {
        self.listener.lock().await.recv().await.flatten()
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
                let turn = if namespace.is_some() {
                    fetcher.tenant_turns.acquire().await.ok()
                } else {
                    None
                };
                let result =
                    kuberein_artefact::pull(&fetcher.registries, &remote, &detectors).await;
                drop(turn);
                let is_done = result.is_ok();
                sender.send_replace(Some(result));
                let _ = fetcher.news.send(namespace.clone());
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
    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }
}

impl Drop for Fetch {
    fn drop(&mut self) {
        self.task.abort();
    }
}
