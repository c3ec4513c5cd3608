//! Opening an input that is not a policy.

use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;

use super::walk::decoded;

/// A file or, for none or `-`, standard input.
pub fn open_input(file: Option<&Path>) -> anyhow::Result<impl Read + use<>> {
    let input: Box<dyn Read> = match file.filter(|path| *path != Path::new("-")) {
        Some(path) => Box::new(
            std::fs::File::open(path).with_context(|| format!("can't read {}", path.display()))?,
        ),
        None => Box::new(io::stdin().lock()),
    };
    Ok(decoded(input))
}
