//! A progress bar over input files. It shows only on a terminal.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish};

/// Smaller inputs are read too quickly for a bar to be useful.
const WORTH_A_BAR: u64 = 16 << 20;

pub struct InputProgress(ProgressBar);

impl InputProgress {
    pub fn over(files: &[PathBuf]) -> Self {
        let bytes = files.iter().filter_map(|path| path.metadata().ok()).map(|it| it.len()).sum();
        let bar = if bytes < WORTH_A_BAR { ProgressBar::hidden() } else { ProgressBar::new(bytes) };
        let style =
            indicatif::ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
        if let Ok(style) = style {
            bar.set_style(style);
        }
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub fn open(&self, path: &Path) -> anyhow::Result<BufReader<impl Read + use<>>> {
        Ok(BufReader::with_capacity(
            1 << 18,
            self.0.wrap_read(crate::files::open_input(Some(path))?),
        ))
    }
}
