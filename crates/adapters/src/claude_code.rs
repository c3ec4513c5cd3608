//! Claude Code's PreToolUse hook. It goes ahead on any status but 2xx, so every answer is a 200.

use kuberein_engine::{Kind, MAX_BODY_DEPTH, json};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::translation::{SideEffect, Translation, action};
use crate::web;
use kuberein_readers::path::{self, Folders};

const ADAPTER: &str = "claude-code/1";

#[derive(Deserialize)]
struct Input {
    tool_name: String,
    tool_input: Map<String, Value>,
    #[serde(default)]
    cwd: String,
    transcript_path: Option<String>,
}

/// `body` is `None` if it was too large to keep.
pub fn translate(body: Option<&[u8]>) -> Translation {
    let unreadable = |tool: &str, why| {
        let action =
            action(Kind::Custom, &format!("claude-code.{tool}"), String::new(), Value::Null);
        Translation::unreadable(ADAPTER, action, why)
    };
    let mut input = match read(body) {
        Ok(input) => input,
        Err(why) => return unreadable("unknown", why),
    };
    // The model words these afresh each time, and an approval must still match.
    let prose = match input.tool_name.as_str() {
        "Bash" | "PowerShell" | "Monitor" => input.tool_input.remove("description"),
        "WebFetch" => input.tool_input.remove("prompt"),
        _ => None,
    };
    let (tool, workspace) = (input.tool_name.clone(), input.cwd.clone());
    let mut translation = tool_use(input).unwrap_or_else(|why| unreadable(&tool, why));
    translation.proposal.context.intent = prose.and_then(|it| it.as_str().map(str::to_owned));
    translation.proposal.context.workspace = Some(workspace).filter(|it| !it.is_empty());
    translation
}

/// The body of a refusal. To let a tool run, answer with nothing: `allow` would skip the user's own prompt.
pub fn deny(reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }})
}

fn read(body: Option<&[u8]>) -> Result<Input, String> {
    let input = json::parse(body.ok_or("the hook's input is larger than 1 MiB")?, MAX_BODY_DEPTH)
        .map_err(|error| format!("the hook's input is not valid JSON: {error}"))?;
    serde_json::from_value(input).map_err(|_| {
        "the hook's input has no tool_name and tool_input; use it for PreToolUse".to_owned()
    })
}

fn tool_use(
    Input { tool_name: tool, tool_input: params, cwd, transcript_path }: Input,
) -> Result<Translation, String> {
    let text = |key: &str| {
        params
            .get(key)
            .and_then(Value::as_str)
            .ok_or_else(|| format!("the tool's input has no {key}"))
    };
    let folders = Folders { cwd: &cwd, home: home(transcript_path.as_deref().unwrap_or_default()) };
    let file = |name, path: &str, effect| {
        let targets = path::resolve(path, folders).into_iter().map(|path| format!("file:{path}"));
        (Kind::McpTool, name, targets.collect(), effect)
    };
    let (other, here) = (format!("claude-code.{tool}"), vec![format!("cwd:{cwd}")]);
    let socket =
        params.get("ws").and_then(|ws| ws.get("url")?.as_str()).filter(|_| tool == "Monitor");
    let socket = socket.map(|url| web::address(&as_http(url))).transpose()?;
    let (kind, name, targets, effect) = match tool.as_str() {
        "Bash" => (Kind::Shell, "bash", here, SideEffect::Writes),
        "Monitor" if params.contains_key("command") => {
            (Kind::Shell, "bash", here, SideEffect::Writes)
        }
        "PowerShell" => (Kind::Shell, "powershell", here, SideEffect::Writes),
        "Read" => file("fs.read_file", text("file_path")?, SideEffect::Reads),
        "Write" => file("fs.write_file", text("file_path")?, SideEffect::Writes),
        "Edit" | "MultiEdit" => file("fs.edit_file", text("file_path")?, SideEffect::Writes),
        "NotebookEdit" => file("fs.edit_file", text("notebook_path")?, SideEffect::Writes),
        "Glob" | "Grep" => file("fs.search", text("path").unwrap_or("."), SideEffect::Reads),
        "WebSearch" => (Kind::McpTool, "web.search", vec!["web".to_owned()], SideEffect::Reads),
        "Skill" => {
            (Kind::Skill, "load", vec![format!("skill:{}", text("skill")?)], SideEffect::Reads)
        }
        "WebFetch" => return Ok(fetch(&web::address(text("url")?)?, Map::new())),
        _ => match tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
            Some((server, name)) => {
                (Kind::McpTool, name, vec![format!("mcp:{server}")], SideEffect::Writes)
            }
            None => (Kind::Custom, other.as_str(), here, SideEffect::Writes),
        },
    };
    let socket = socket.map(|address| fetch(&address, params.clone()));
    let mut targets = targets.into_iter();
    let action = action(kind, name, targets.next().unwrap_or_default(), params.into());
    let mut translation = Translation::new(ADAPTER, action, effect);
    for target in targets {
        translation.also_read_at(&target);
    }
    Ok(match socket {
        Some(socket) if kind == Kind::Shell => both(translation, socket),
        Some(socket) => both(socket, translation),
        None => translation,
    })
}

fn fetch(address: &web::Address, params: Map<String, Value>) -> Translation {
    web::request(ADAPTER, web::http_action("GET", address, params), address, None)
}

/// `first`, which is also read in each way that `second` is.
fn both(mut first: Translation, mut second: Translation) -> Translation {
    first.also_read_as(ADAPTER, second.proposal.action, None);
    first.adapted.readings.append(&mut second.adapted.readings);
    first
}

/// A WebSocket begins as a GET, and rules on egress are written for those URLs.
fn as_http(url: &str) -> String {
    match url.trim().split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("ws") => format!("http:{rest}"),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("wss") => format!("https:{rest}"),
        _ => url.to_owned(),
    }
}

/// Claude Code keeps transcripts in the user's home folder. Empty if that does not tell.
fn home(transcript_path: &str) -> &str {
    let split = ["/.claude/", r"\.claude\"].iter().find_map(|it| transcript_path.split_once(it));
    split.map_or("", |(home, _)| home)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_tool_takes_the_shape_that_rules_know() {
        for (tool, input, shape) in [
            (
                "Bash",
                json!({"command": "ls", "description": "List"}),
                r#"shell bash cwd:/work {"command":"ls"}"#,
            ),
            (
                "Read",
                json!({"file_path": "a/../../etc//./shadow"}),
                r#"mcp_tool fs.read_file file:/etc/shadow {"file_path":"a/../../etc//./shadow"}"#,
            ),
            ("Grep", json!({}), "mcp_tool fs.search file:/work {}"),
            (
                "WebFetch",
                json!({"url": "https://Example.com/a/../b?q=1", "prompt": "p"}),
                r#"http GET https://example.com/b {"query":{"q":"1"}}"#,
            ),
            ("Skill", json!({"skill": "pdf"}), r#"skill load skill:pdf {"skill":"pdf"}"#),
            ("mcp__db__run__sql", json!({"sql": "x"}), r#"mcp_tool run__sql mcp:db {"sql":"x"}"#),
            ("Agent", json!({}), "custom claude-code.Agent cwd:/work {}"),
        ] {
            let input = json!({"tool_name": tool, "tool_input": input, "cwd": "/work"});
            let it = super::translate(Some(input.to_string().as_bytes())).proposal.action;
            let params = it.params_redacted.unwrap();
            assert_eq!(format!("{} {} {} {params}", it.kind, it.name, it.target), shape);
        }
    }
}
