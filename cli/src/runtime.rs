//! The runtime of a command that does one thing at a time.

use tokio::runtime::{Builder, Runtime};

pub fn single_threaded() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
