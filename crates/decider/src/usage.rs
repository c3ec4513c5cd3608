//! What is counted of a local user: in memory, or in a file for a process that decides only once.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use kuberein_decision::CallerContext;
use kuberein_decision::usage::{MemoryBudgets, MemoryCounts, MemoryHistories};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    pub(crate) budgets: Arc<MemoryBudgets>,
    pub(crate) counts: Arc<MemoryCounts>,
    pub(crate) history: Arc<MemoryHistories>,
}

/// Other processes wait to open it until this one has dropped it.
pub struct UsageFile {
    pub usage: Usage,
    path: PathBuf,
    _lock: File,
}

impl UsageFile {
    /// Whether any rule or Mandate reads what came before.
    pub fn is_needed_by(CallerContext { policy, mandates, .. }: &CallerContext) -> bool {
        policy.reads_history
            || policy.stack.depends_on_earlier_actions()
            || mandates.iter().any(|it| it.caps.is_some())
    }

    /// A file that can't be read is an error, since taking it for empty would lift each limit.
    pub fn open(path: PathBuf) -> anyhow::Result<Self> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
            let file =
                File::options().append(true).create(true).open(path.with_extension("lock"))?;
            file.lock().map(|()| file)
        };
        let _lock = lock().with_context(|| format!("can't keep counts in {}", path.display()))?;
        let usage = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Usage::default()),
            read => read.and_then(|it| Ok(serde_json::from_slice(&it)?)),
        };
        let usage = usage
            .with_context(|| format!("can't read {}; delete it to count afresh", path.display()))?;
        Ok(Self { usage, path, _lock })
    }

    pub fn save(self) -> anyhow::Result<()> {
        let write = || -> anyhow::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
            file.write_all(&serde_json::to_vec(&self.usage)?)?;
            Ok(file.persist(&self.path).map(drop)?)
        };
        write().with_context(|| format!("can't keep counts in {}", self.path.display()))
    }
}
