//! The settings that install a hook.

use std::time::Duration;

use serde_json::{Value, json};

use crate::tool_call::Source;

/// `command` is a line of shell. The agent gives up on it after `timeout`.
pub fn settings(source: Source, command: &str, timeout: Duration) -> Value {
    // Each agent takes exit code 2 for a denial, so one whose binary has gone stops the tool too.
    let (command, seconds) = (format!("{command} || exit 2"), timeout.as_secs());
    match source {
        Source::Copilot => {
            let hooks = json!([{"type": "command", "bash": command, "timeoutSec": seconds}]);
            json!({"version": 1, "hooks": {"preToolUse": hooks, "postToolUse": hooks}})
        }
        Source::Gemini => {
            let hooks = json!([{"hooks": [{"type": "command", "name": "kuberein", "command": command, "timeout": seconds * 1000}]}]);
            json!({"hooks": {"BeforeTool": hooks, "AfterTool": hooks}})
        }
        _ => {
            let hooks = json!([{"hooks": [{"type": "command", "command": command, "timeout": seconds, "onFailure": "block"}]}]);
            json!({"hooks": {"PreToolUse": hooks, "PostToolUse": hooks}})
        }
    }
}

/// Where a user's own settings are.
pub fn settings_file(source: Source) -> &'static str {
    match source {
        Source::Codex => "~/.codex/hooks.json",
        Source::Gemini => "~/.gemini/settings.json",
        Source::Copilot => "~/.copilot/hooks/kuberein.json",
        Source::ClaudeCode | Source::Mcp => "~/.claude/settings.json",
    }
}
