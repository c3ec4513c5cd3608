//! A harness that runs the real binary against real programs. `make test` installs them.

mod client;
mod cluster;
mod conversation;
mod faults;
mod fixtures;
mod load;
mod office;
mod process;
mod receiver;
mod relay;
mod released;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use client::{Agent, Reply, client_builder, http_client};
pub use cluster::{Cluster, Webhook, chart};
pub use conversation::{Lines, python_with_mcp};
pub use fixtures::*;
pub use load::under_load;
pub use office::Office;
pub use process::{Daemon, command, kuberein, record_entries, run, run_page, try_run};
pub use receiver::{Receiver, Response};
pub use relay::Relay;
pub use released::Released;

const PATIENCE: Duration = Duration::from_secs(120);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `target/debug`, found from the test binary in its `deps`.
pub fn profile_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}

/// Runs `each` on this many threads, released together.
pub fn at_once<T: Send>(count: usize, each: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(count);
    std::thread::scope(|threads| {
        let (start, each) = (&start, &each);
        let spawn = |index| {
            threads.spawn(move || {
                start.wait();
                each(index)
            })
        };
        let running: Vec<_> = (0..count).map(spawn).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// For a program that can't say which port it took.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn await_port(port: u16) {
    eventually(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok(), |is_open| *is_open);
}

/// Looks again and again until what it sees is as wanted, and returns that.
#[track_caller]
pub fn eventually<T: Debug>(mut look: impl FnMut() -> T, is_wanted: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let seen = look();
        if is_wanted(&seen) {
            return seen;
        }
        assert!(Instant::now() < deadline, "gave up waiting; last saw {seen:#?}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
