//! Callers that never retry, and stop only when told to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use kuberein_e2e::*;

pub const HOST: &str = "kuberein.kuberein-system.svc";
/// On one connection, before the CA is read again and a new one is made.
const BATCH: usize = 100;
const MAX_BATCHES: usize = 1000;

pub struct Load<'a> {
    stop: Arc<AtomicBool>,
    callers: Vec<ScopedJoinHandle<'a, usize>>,
}

pub fn published_ca(cluster: &Cluster) -> String {
    text(&cluster.get("configmap kuberein-ca -n shop")["data"]["ca.crt"]).to_owned()
}

/// A client of the Service, with the CA as it is now.
pub fn connect(cluster: &Cluster, address: &str, token: &str) -> Agent {
    let client = client_builder(Some(published_ca(cluster).as_bytes()));
    let client = client.resolve(HOST, format!("{address}:443").parse().unwrap()).build().unwrap();
    Agent { client, url: format!("https://{HOST}"), token: Some(token.trim().to_owned()) }
}

impl<'a> Load<'a> {
    pub fn start(threads: &'a Scope<'a, '_>, cluster: &'a Cluster, address: &'a str) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let call = move |stop: Arc<AtomicBool>| {
            let token = cluster.kubectl("create token support-agent -n shop --audience kuberein");
            let proposal =
                std::fs::read(repository().join("examples/proposals/drop-table.jsonl")).unwrap();
            let batch = |_| {
                let agent = connect(cluster, address, &token);
                for _ in 0..BATCH {
                    assert_eq!(agent.post(proposal.clone()).decision(), "BLOCK");
                    std::thread::sleep(Duration::from_millis(10));
                }
            };
            (0..MAX_BATCHES).take_while(|_| !stop.load(Ordering::Relaxed)).map(batch).count()
                * BATCH
        };
        let callers = (0..3)
            .map(|_| Arc::clone(&stop))
            .map(|stop| threads.spawn(move || call(stop)))
            .collect();
        Self { stop, callers }
    }

    pub fn finish(mut self) {
        self.stop.store(true, Ordering::Relaxed);
        for caller in self.callers.drain(..) {
            let answered = caller.join().expect("a request was lost");
            assert!((1000..MAX_BATCHES * BATCH).contains(&answered), "{answered}");
        }
    }
}

/// So that a failure elsewhere in the test does not wait for the callers.
impl Drop for Load<'_> {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}
