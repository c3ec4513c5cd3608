//! The folders that a hook's input does not name.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::Context;
use kuberein_adapters::hook::Event;
use kuberein_adapters::tool_call::Source;
use kuberein_engine::json::sha256_hex;
use serde_json::Value;

/// Where the agent was started. The model can move the working folder, and must not move the workspace with it.
pub fn project(event: &Event) -> Option<String> {
    let variable = match event.call.source {
        Source::Codex => return first_folder(event.transcript_path.as_ref()?),
        Source::Gemini => "GEMINI_PROJECT_DIR",
        Source::Copilot => "COPILOT_PROJECT_DIR",
        Source::ClaudeCode | Source::Mcp => "CLAUDE_PROJECT_DIR",
    };
    std::env::var(variable).ok().filter(|it| !it.is_empty())
}

/// Codex has it in the first line of its transcript.
fn first_folder(transcript: &str) -> Option<String> {
    let line =
        BufReader::new(std::fs::File::open(transcript).ok()?.take(1 << 20)).lines().next()?.ok()?;
    Some(serde_json::from_str::<Value>(&line).ok()?.pointer("/payload/cwd")?.as_str()?.to_owned())
}

/// Each set of policy paths has its own, so that two projects' rules with one id don't share a count.
pub fn usage_file(policies: &[PathBuf]) -> anyhow::Result<PathBuf> {
    let given = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let state = given.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    // Paths are not resolved on disk, so that a new file or link can't reset the counts.
    let spelt = |path: &PathBuf| match std::path::absolute(path) {
        Ok(whole) if !crate::files::is_builtin(path) => whole.components().collect(),
        _ => path.clone(),
    };
    let paths: BTreeSet<_> = policies.iter().map(|it| spelt(it).display().to_string()).collect();
    let name = format!("kuberein/usage-{:.16}.json", sha256_hex(&serde_json::to_string(&paths)?));
    Ok(state.context("there is no home folder to keep counts in")?.join(name))
}
