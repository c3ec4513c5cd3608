//! Finds a record's lines on a second thread, while the first reads their entries.

use std::path::Path;
use std::sync::mpsc::sync_channel;
use std::{mem, thread};

use anyhow::{Context, anyhow};
use kuberein_record::{Line, each_line};

use crate::progress::InputProgress;

/// Lines are handed over in batches of about this size, so that the threads seldom wait.
const BATCH_BYTES: usize = 256 << 10;
const BATCHES_AHEAD: usize = 2;

pub struct KnownLine {
    pub chain: String,
    pub seq: u64,
    pub entry: String,
}

/// As `each_line`. A line in a newer format counts as one that can't be read.
pub fn each_known_line(
    progress: &InputProgress,
    path: &Path,
    mut found: impl FnMut(u64, Option<KnownLine>) -> std::io::Result<()>,
) -> anyhow::Result<Option<u64>> {
    let (sender, batches) = sync_channel(BATCHES_AHEAD);
    let find = move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let first_cut = each_line(progress.open(path)?, |number, line| {
            let line = line.filter(Line::is_known).map(|it| KnownLine {
                chain: it.chain.to_owned(),
                seq: it.seq,
                entry: it.entry.get().to_owned(),
            });
            bytes += size_of::<KnownLine>()
                + line.as_ref().map_or(0, |it| it.chain.len() + it.entry.len());
            batch.push((number, line));
            if bytes >= BATCH_BYTES {
                bytes = 0;
                // The receiver has gone only if `found` has failed, which is reported there.
                let _ = sender.send(mem::take(&mut batch));
            }
        });
        let _ = sender.send(batch);
        first_cut.with_context(|| format!("can't read {}", path.display()))
    };
    thread::scope(|scope| {
        let finder = thread::Builder::new().spawn_scoped(scope, find)?;
        for (number, line) in batches.into_iter().flatten() {
            found(number, line)?;
        }
        finder.join().map_err(|_| anyhow!("reading {} stopped early", path.display()))?
    })
}
