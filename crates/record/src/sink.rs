//! Where the record goes, and the thread that waits for it when it is slow.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

pub trait Sink: Write + Send {
    /// Writes as much as it can without any risk of waiting, and returns how much that was.
    fn write_now(&mut self, _bytes: &[u8]) -> usize {
        0
    }
}

impl Sink for File {
    /// A pipe takes this, as a container's standard output is. Most file systems don't.
    #[cfg(target_os = "linux")]
    fn write_now(&mut self, bytes: &[u8]) -> usize {
        use rustix::io::{ReadWriteFlags, pwritev2};
        const AT_THE_CURRENT_OFFSET: u64 = u64::MAX;
        pwritev2(&*self, &[io::IoSlice::new(bytes)], AT_THE_CURRENT_OFFSET, ReadWriteFlags::NOWAIT)
            .unwrap_or(0)
    }
}

/// What is left to write, and why.
pub type Written = (Vec<u8>, io::Result<()>);

/// A write can wait for ever, and callers must then still be told. So none waits on a thread that serves them.
pub struct SinkThread {
    sink: Arc<Mutex<Box<dyn Sink>>>,
    /// The standard channel wakes a thread while it holds a lock, which doubles the context switches on a busy core.
    jobs: mpsc::UnboundedSender<(Vec<u8>, oneshot::Sender<Written>)>,
}

impl SinkThread {
    /// The thread ends when this is dropped.
    pub fn start(sink: Box<dyn Sink>) -> Self {
        let (sink, (jobs, mut queue)) = (Arc::new(Mutex::new(sink)), mpsc::unbounded_channel());
        let this = Self { sink: Arc::clone(&sink), jobs };
        std::thread::spawn(move || {
            while let Some((mut bytes, done)) = queue.blocking_recv() {
                let result = drain(&mut **sink.lock(), &mut bytes);
                let _ = done.send((bytes, result));
            }
        });
        this
    }

    /// Takes from `bytes` what can be written at once. No other write may be under way.
    pub fn write_now(&self, bytes: &mut Vec<u8>) {
        let written = self.sink.lock().write_now(bytes);
        bytes.drain(..written.min(bytes.len()));
    }

    pub fn write(&self, bytes: Vec<u8>) -> oneshot::Receiver<Written> {
        let (done, written) = oneshot::channel();
        let _ = self.jobs.send((bytes, done));
        written
    }
}

/// Leaves in `bytes` what was not written.
fn drain(sink: &mut dyn Sink, bytes: &mut Vec<u8>) -> io::Result<()> {
    while !bytes.is_empty() {
        match sink.write(bytes)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => drop(bytes.drain(..written)),
        }
    }
    Ok(())
}
