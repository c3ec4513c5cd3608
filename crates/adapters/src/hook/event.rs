//! What an agent sends to a hook.

use std::sync::Arc;

use kuberein_engine::ActionResult;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::mcp::Object;
use crate::tool_call::{EncodedParts, Source, ToolCall, parse_result};

pub struct Event {
    pub call: ToolCall,
    pub stage: Stage,
    pub transcript_path: Option<String>,
    /// Copilot CLI's word for how the tool has ended.
    pub(super) result_type: String,
}

pub enum Stage {
    Before,
    /// With what the model is about to be shown.
    After(Arc<ActionResult>, EncodedParts),
    /// No agent lets a hook replace the output of a tool that has failed in this way.
    AfterFailure,
}

/// The aliases are Copilot CLI's.
#[derive(Deserialize)]
struct Input<'a> {
    #[serde(default)]
    hook_event_name: String,
    #[serde(alias = "toolName")]
    tool_name: String,
    #[serde(alias = "toolArgs", borrow)]
    tool_input: &'a RawValue,
    #[serde(alias = "toolResult", alias = "tool_result", borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(default)]
    cwd: String,
    transcript_path: Option<String>,
    mcp_context: Option<McpContext>,
}

#[derive(Deserialize)]
struct McpContext {
    server_name: String,
    tool_name: Option<String>,
}

impl Event {
    /// The workspace is the working folder, and the home folder is what the transcript's path shows of it.
    pub fn read(source: Source, input: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(input).map_err(|_| "the hook's input is not UTF-8")?;
        let text = text.trim_start_matches('\u{feff}');
        let is_object = text.trim_start().starts_with('{');
        let input: Input<'_> = match serde_json::from_str(text) {
            Ok(input) if is_object => input,
            Err(error) if !error.is_data() => return Err(format!("the hook's input is not valid JSON: {error}")),
            _ => return Err("the hook's input has no tool_name and tool_input, or has one twice; use it for tools only".to_owned()),
        };
        let (server, tool) = match input.mcp_context {
            Some(McpContext { server_name, tool_name }) => {
                let unmarked = input.tool_name.strip_prefix(&format!("mcp_{server_name}_"));
                let tool = tool_name.or(unmarked.map(str::to_owned));
                (Some(server_name), tool.unwrap_or(input.tool_name))
            }
            None => (None, input.tool_name),
        };
        let home = home(input.transcript_path.as_deref().unwrap_or_default()).to_owned();
        let (workspace, cwd) = (Some(input.cwd.clone()), input.cwd);
        let call = ToolCall { source, tool, server, cwd, home, workspace, ..ToolCall::default() };
        let stage = match (input.hook_event_name.as_str(), input.tool_response) {
            ("PreToolUse" | "BeforeTool", _) => Stage::Before,
            ("PostToolUseFailure", _) => Stage::AfterFailure,
            ("" | "PostToolUse" | "AfterTool", Some(response)) => after(source, response.get()),
            ("PostToolUse" | "AfterTool", None) => after(source, "null"),
            ("", None) if source == Source::Copilot && input.error.is_some() => Stage::AfterFailure,
            _ => Stage::Before,
        };
        let response = input
            .tool_response
            .filter(|_| source == Source::Copilot)
            .and_then(|it| Object::parse(it.get(), &[]).ok());
        let result_type =
            response.and_then(|it| it.string("resultType").or(it.string("result_type")));
        Ok(Self {
            result_type: result_type.unwrap_or_else(|| "success".to_owned()),
            call: with_input(call, input.tool_input.get()),
            stage,
            transcript_path: input.transcript_path,
        })
    }
}

/// Copilot CLI may send the input as JSON in a string, and a patch as a bare string.
fn with_input(call: ToolCall, input: &str) -> ToolCall {
    match serde_json::from_str::<String>(input) {
        Ok(text) if text.trim_start().starts_with('{') => call.with_input(&text),
        Ok(text) => call.with_input(&json!({"input": text}).to_string()),
        Err(_) => call.with_input(input),
    }
}

fn after(source: Source, response: &str) -> Stage {
    // The rest is only for the user's screen.
    let for_the_model = |mut response: Value| {
        if let Some(fields) =
            response.as_object_mut().filter(|_| matches!(source, Source::Gemini | Source::Copilot))
        {
            fields.retain(|key, value| {
                !value.is_null()
                    && ![
                        "returnDisplay",
                        "resultType",
                        "result_type",
                        "sessionLog",
                        "toolTelemetry",
                    ]
                    .contains(&key.as_str())
            });
        }
        response
    };
    let (result, parts) =
        EncodedParts::take_from(parse_result(response).map(for_the_model), response.len());
    Stage::After(result.into(), parts)
}

/// Agents keep transcripts in the user's home folder. Empty if the path does not tell.
fn home(transcript_path: &str) -> &str {
    let folders = ["/.claude/", r"\.claude\", "/.codex/", "/.gemini/"];
    folders.iter().find_map(|it| transcript_path.split_once(it)).map_or("", |(home, _)| home)
}
