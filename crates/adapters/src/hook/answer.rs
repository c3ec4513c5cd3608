//! A ruling in the form that each agent obeys.

use serde_json::{Value, json};

use super::event::{Event, Stage};
use crate::tool_call::{Permission, Ruling, Source, is_stand_in};

/// Codex runs the tool if a hook asks. Gemini CLI then waits for ever, unless it has a terminal.
pub fn can_prompt(source: Source) -> bool {
    matches!(source, Source::ClaudeCode | Source::Copilot)
}

/// Keeps a tool from running.
pub fn denial(source: Source, reason: &str) -> Value {
    match source {
        Source::Gemini => json!({"decision": "deny", "reason": reason}),
        _ => before(
            source,
            json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
        ),
    }
}

fn before(source: Source, mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut().filter(|_| source != Source::Copilot) {
        let event = if source == Source::Gemini { "BeforeTool" } else { "PreToolUse" };
        fields.insert("hookEventName".to_owned(), event.into());
        return json!({"hookSpecificOutput": fields});
    }
    fields
}

impl Event {
    /// `None` leaves it to the agent. A plain `allow` is never given, since that would skip the user's own prompt.
    pub fn answer(&mut self, ruling: Ruling) -> Option<Value> {
        match (&mut self.stage, ruling) {
            (Stage::AfterFailure, _) => None,
            (Stage::Before, Ruling::Refuse { reason, .. }) => {
                Some(denial(self.call.source, &reason))
            }
            (Stage::Before, Ruling::Permit(permission)) => self.go_ahead(permission),
            (
                Stage::After(..),
                Ruling::Refuse { reason, .. }
                | Ruling::Permit(Permission { withholds_parts: Some(reason), .. }),
            ) => Some(self.in_place_of_result(self.withheld(&reason), None)),
            (Stage::After(_, parts), Ruling::Permit(Permission { masked, notice, .. })) => {
                let mut masked = masked?;
                parts.put_back(&mut masked, None);
                Some(self.in_place_of_result(masked, notice))
            }
        }
    }

    fn go_ahead(&self, Permission { masked, notice, prompt, .. }: Permission) -> Option<Value> {
        let source = self.call.source;
        let mut fields = Vec::new();
        if let Some(reason) = prompt {
            fields.extend([
                ("permissionDecision", "ask".into()),
                ("permissionDecisionReason", reason.into()),
            ]);
        }
        if let Some(masked) = masked {
            // An agent may lay the new input over the old, where such a key would stay.
            if self.call.input.keys().any(|key| masked.get(key).is_none()) {
                return Some(denial(
                    source,
                    "Kuberein stopped this action, because an argument's name holds data that must not be sent.",
                ));
            }
            match source {
                Source::Gemini => fields.push(("tool_input", masked)),
                Source::Copilot => fields.push(("modifiedArgs", masked)),
                // It takes a new input only with this, and still applies its own sandbox and approvals.
                Source::Codex => fields
                    .extend([("updatedInput", masked), ("permissionDecision", "allow".into())]),
                Source::ClaudeCode | Source::Mcp => fields.push(("updatedInput", masked)),
            }
        }
        // Or the model would believe that it has written what it sent. Gemini CLI tells it unasked.
        fields.extend(
            notice.filter(|_| source != Source::Gemini).map(|it| ("additionalContext", it.into())),
        );
        (!fields.is_empty()).then(|| before(source, fields.into_iter().collect()))
    }

    /// Without the `notice`, the model could take a mark for the file's own text and write it back.
    fn in_place_of_result(&self, result: Value, notice: Option<String>) -> Value {
        let text = || {
            let only =
                result.as_object().filter(|it| it.len() == 1).and_then(|it| it.values().next());
            let shown = only.unwrap_or(&result);
            let text = shown.as_str().map_or_else(|| shown.to_string(), str::to_owned);
            notice.iter().fold(text, |text, notice| format!("{text}\n\n{notice}"))
        };
        match self.call.source {
            Source::Codex => json!({"decision": "block", "reason": text()}),
            Source::Gemini => json!({"decision": "deny", "reason": text()}),
            Source::Copilot => {
                json!({"modifiedResult": {"resultType": self.result_type, "textResultForLlm": text()}})
            }
            // With no shape to copy, only ending the turn keeps it from the model.
            _ if result.is_null() => {
                json!({"continue": false, "stopReason": "Kuberein could not check a tool's result."})
            }
            _ => {
                let fields = [
                    ("hookEventName", "PostToolUse".into()),
                    ("updatedToolOutput", result.clone()),
                ];
                let notice = notice.clone().map(|it| ("additionalContext", it.into()));
                json!({"hookSpecificOutput": fields.into_iter().chain(notice).collect::<Value>()})
            }
        }
    }

    /// Claude Code passes over a replacement that lacks the shape of its own tool's output.
    fn withheld(&self, reason: &str) -> Value {
        let (tool, path) = (self.call.tool.as_str(), self.call.input.get("file_path"));
        match &self.stage {
            _ if self.call.source != Source::ClaudeCode || tool.starts_with("mcp__") => {
                reason.into()
            }
            _ if tool == "Read" => {
                json!({"type": "text", "file": {"filePath": path, "content": reason, "numLines": 1, "startLine": 1, "totalLines": 1}})
            }
            _ if matches!(tool, "Bash" | "PowerShell") => {
                json!({"stdout": reason, "stderr": "", "interrupted": false})
            }
            Stage::After(result, _) => emptied(&result.value, reason),
            _ => Value::Null,
        }
    }
}

/// The same shape, with `reason` for each text. The keys that say which shape it is keep their words, and any key that could be data goes.
fn emptied(value: &Value, reason: &str) -> Value {
    match value {
        Value::String(_) => reason.into(),
        Value::Object(fields) if is_stand_in(fields) => reason.into(),
        Value::Number(_) => 0.into(),
        Value::Array(items) => items.iter().take(1).map(|it| emptied(it, reason)).collect(),
        Value::Object(fields) => {
            let is_tag = |key: &str, value: &Value| {
                ["type", "mode", "status"].contains(&key)
                    && value.as_str().is_some_and(|it| {
                        it.bytes().all(|it| it.is_ascii_lowercase() || it == b'_')
                    })
            };
            fields
                .iter()
                .filter(|(key, _)| key.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_'))
                .map(|(key, it)| {
                    (key.as_str(), if is_tag(key, it) { it.clone() } else { emptied(it, reason) })
                })
                .collect()
        }
        other => other.clone(),
    }
}
