//! The definitions of a server's tools that a person has accepted.

use std::collections::{BTreeMap, HashMap};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use kuberein_engine::text::printable;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A server over HTTP can be replaced with no word to its clients.
const LISTING_LASTS: Duration = Duration::from_secs(60);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinFile {
    /// The proxy's `--name`.
    pub server: String,
    /// True until the last page of the first list. Every tool is accepted until then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_recording: bool,
    pub accepted: BTreeMap<String, Value>,
    /// The tools that are new or have changed, as they were first seen.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub waiting: BTreeMap<String, Value>,
}

pub(crate) struct Definition {
    pub name: String,
    /// Or why it can't be read.
    pub whole: Result<Value, String>,
}

pub struct Pins {
    path: PathBuf,
    server: String,
    state: Mutex<State>,
}

struct State {
    /// As it was last read.
    file: PinFile,
    /// What the server has said of each tool, and when.
    seen: HashMap<String, (Value, Instant)>,
}

impl PinFile {
    /// `None` if there is no file, or it is empty.
    pub fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        let read = || match std::fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Ok(text) if text.trim().is_empty() => Ok(None),
            text => anyhow::Ok(Some(serde_json::from_str(text?.trim_start_matches('\u{feff}'))?)),
        };
        read().with_context(|| format!("can't read the pins in {}", path.display()))
    }

    /// All at once, so that no reader takes half a file for a fresh start.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let write = || {
            let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = path.parent().context("it is not a file")?;
            std::fs::create_dir_all(folder)?;
            let mode = std::os::unix::fs::PermissionsExt::from_mode(0o644);
            let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
            writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
            anyhow::Ok(file.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("can't write the pins to {}", path.display()))
    }
}

impl Pins {
    pub fn open(path: PathBuf, server: String) -> anyhow::Result<Self> {
        let state = Mutex::new(State { file: Self::read(&path, &server)?, seen: HashMap::new() });
        Ok(Self { path, server, state })
    }

    fn read(path: &Path, server: &str) -> anyhow::Result<PinFile> {
        let fresh =
            || PinFile { server: server.to_owned(), is_recording: true, ..PinFile::default() };
        let file = PinFile::read(path)?.unwrap_or_else(fresh);
        ensure!(
            file.server == server,
            "{} has the pins of {}; give each server a file of its own",
            path.display(),
            file.server
        );
        Ok(file)
    }

    /// Takes in one page of a list. Returns, for each tool, whether it is not as accepted.
    pub(crate) fn see(
        &self,
        page: Vec<Definition>,
        is_last_page: bool,
    ) -> Result<Vec<bool>, String> {
        let (mut state, failed) = (self.state.lock(), |error| format!("{error:#}"));
        let before = Self::read(&self.path, &self.server).map_err(failed)?;
        let (mut file, mut differing) = (before.clone(), BTreeMap::new());
        for Definition { name, whole } in &page {
            let whole = whole.as_ref().map_err(|why| {
                format!("the definition of {} can't be read: {why}", printable(name))
            })?;
            if file.is_recording {
                file.accepted.entry(name.clone()).or_insert_with(|| whole.clone());
            }
            // Of two tools with one name, the one that differs counts.
            if file.accepted.get(name) != Some(whole) {
                differing.insert(name.clone(), whole.clone());
            }
            state.seen.insert(
                name.clone(),
                (differing.get(name).unwrap_or(whole).clone(), Instant::now()),
            );
        }
        let hidden = page.iter().map(|it| differing.contains_key(&it.name)).collect();
        if !differing.is_empty() {
            tracing::warn!(
                "some tools are new or have changed; review them with: kuberein pins {}",
                self.path.display()
            );
        }
        // What is waiting stays as a person may have read it, so that they accept nothing else.
        file.waiting.retain(|name, _| {
            differing.contains_key(name) || page.iter().all(|it| it.name != *name)
        });
        for (name, definition) in differing {
            file.waiting.entry(name).or_insert(definition);
        }
        if before.is_recording {
            tracing::info!("pinning {} tools in {}", file.accepted.len(), self.path.display());
        }
        // A server that is still starting may list nothing.
        file.is_recording &= !is_last_page || file.accepted.is_empty();
        match (file != before).then(|| file.write(&self.path)) {
            Some(Err(error)) if before.is_recording => return Err(failed(error)),
            // The file may be read-only on purpose, and what it accepts still holds.
            Some(Err(error)) => tracing::warn!("{error:#}"),
            _ => {}
        }
        state.file = file;
        Ok(hidden)
    }

    pub(crate) fn forget_listing(&self) {
        self.state.lock().seen.clear();
    }

    pub(crate) fn has_seen_lately(&self, tool: &str) -> bool {
        self.state.lock().seen.get(tool).is_some_and(|(_, at)| at.elapsed() < LISTING_LASTS)
    }

    /// The error says why the tool may not be called.
    pub(crate) fn check(&self, tool: &str) -> Result<(), String> {
        let State { file, seen: seen_tools } = &mut *self.state.lock();
        let seen = seen_tools.get(tool).filter(|(_, at)| at.elapsed() < 2 * LISTING_LASTS);
        let (definition, _) = seen.ok_or("the server does not list it")?;
        // A person may have accepted it since the file was read.
        if file.accepted.get(tool) != Some(definition) {
            *file = Self::read(&self.path, &self.server).map_err(|error| format!("{error:#}"))?;
        }
        let is_accepted = file.accepted.get(tool).map(|it| it == definition);
        // It has changed once more. The next call lists it again, and so puts it up for review.
        if is_accepted != Some(true) && !file.waiting.contains_key(tool) {
            seen_tools.remove(tool);
        }
        match is_accepted {
            Some(true) => Ok(()),
            Some(false) => {
                Err("it has changed since it was pinned, and a person has yet to accept that"
                    .to_owned())
            }
            None => Err("it is new since the tools were pinned, and a person has yet to accept it"
                .to_owned()),
        }
    }
}
