//! The coding agents' tools, as the same actions with the same parameters whichever agent has called.

use kuberein_engine::Kind;
use kuberein_readers::path::{self, Folders};
use serde_json::{Map, Value};

use super::patch::{self, Change, Operation};
use super::{READ_RESOURCE, Source, ToolCall, names};
use crate::translation::{SideEffect, Translation, action};
use crate::web;

type Params = Map<String, Value>;
type Actions = Result<Vec<Translation>, String>;

/// Paths or addresses in one call. Each action has its own copy of the other parameters.
const MAX_PLACES: usize = 64;
const MAX_COPIED_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Bash,
    PowerShell,
    Read,
    Write,
    Edit,
    Search,
    Patch,
    Fetch,
    WebSearch,
    Skill,
    Other,
}

/// A tool's own name for an argument, and the name that rules know.
type Renames = &'static [(&'static str, &'static str)];

const OF_FILES: Renames = &[
    ("path", "file_path"),
    ("absolute_path", "file_path"),
    ("include", "file_path"),
    ("file_text", "content"),
    ("old_str", "old_string"),
    ("new_str", "new_string"),
];

impl Shape {
    fn of(call: &ToolCall) -> Self {
        match call.tool.as_str() {
            _ if call.server.is_some() => Self::Other,
            "Bash" | "bash" | "run_shell_command" | "write_bash" => Self::Bash,
            "Monitor" if call.input.contains_key("command") => Self::Bash,
            "PowerShell" | "powershell" | "write_powershell" => Self::PowerShell,
            "Read" | "view" | "view_image" | "read_file" | "read_many_files" => Self::Read,
            "Write" | "create" | "write_file" => Self::Write,
            "Edit" | "MultiEdit" | "NotebookEdit" | "edit" | "replace" => Self::Edit,
            "str_replace_editor" => match call.input.get("command").and_then(Value::as_str) {
                Some("view") => Self::Read,
                Some("create") => Self::Write,
                _ => Self::Edit,
            },
            "Glob"
            | "Grep"
            | "glob"
            | "grep"
            | "rg"
            | "grep_search"
            | "search_file_content"
            | "list_directory" => Self::Search,
            "apply_patch" => Self::Patch,
            "WebFetch" | "web_fetch" => Self::Fetch,
            "WebSearch" | "web_search" | "google_web_search" => Self::WebSearch,
            "Skill" | "skill" | "activate_skill" => Self::Skill,
            _ => Self::Other,
        }
    }

    fn renames(self) -> Renames {
        match self {
            Self::Bash | Self::PowerShell => &[("input", "command")],
            Self::Read | Self::Write | Self::Edit => OF_FILES,
            Self::Search => &[("dir_path", "path"), ("paths", "path")],
            Self::Patch => &[("input", "command"), ("patch", "command")],
            Self::Skill => &[("name", "skill")],
            Self::Fetch | Self::WebSearch | Self::Other => &[],
        }
    }

    /// The arguments that are no parameters. The first is the model's own words, which it makes
    /// afresh each time, though an approval must still match.
    fn set_aside(self, call: &ToolCall) -> &'static [&'static str] {
        match self {
            Self::Bash | Self::PowerShell => &["description", "dir_path"],
            Self::Read | Self::Write | Self::Edit => &["instruction", "command"],
            Self::Fetch => &["prompt"],
            _ if call.tool == "Monitor" && call.server.is_none() => &["description"],
            _ => &[],
        }
    }
}

pub fn actions(call: &ToolCall) -> Actions {
    let (shape, mut params) = (Shape::of(call), call.input.clone());
    let set_aside = shape.set_aside(call);
    params.retain(|key, _| !set_aside.contains(&key.as_str()));
    for (own, known) in shape.renames() {
        if let Some(value) = params.remove(*own)
            && params.insert((*known).to_owned(), value).is_some()
        {
            return Err(format!("the tool's input has both {own} and another name for it"));
        }
    }
    let is_typed =
        matches!(call.tool.as_str(), "write_bash" | "write_powershell") && call.server.is_none();
    if is_typed {
        params.insert("command".to_owned(), typed(text(&params, "command")?)?.into());
    }
    let intent = set_aside.first().and_then(|key| call.input.get(*key)?.as_str());
    let mut actions = with_socket(call, of_shape(call, shape, params)?)?;
    if let Some(first) = actions.first_mut() {
        first.adapted.can_mask &= !is_typed;
        first.proposal.context.intent = intent.map(str::to_owned);
    }
    Ok(actions)
}

/// What a shell gets when Copilot CLI types this, with its names for keys.
fn typed(input: &str) -> Result<String, &'static str> {
    const ARROWS: [&str; 4] = ["{up}", "{down}", "{left}", "{right}"];
    let line = input.replace("{enter}", "\n");
    let plain =
        ARROWS.iter().chain(&["{backspace}"]).fold(line.clone(), |text, key| text.replace(key, ""));
    if plain != line && !plain.trim().is_empty() {
        return Err("the input mixes text with keys that move the cursor; send the finished line");
    }
    Ok(plain)
}

/// The tool's input that gives these parameters.
pub fn input_for(call: &ToolCall, params: &Value) -> Params {
    let (shape, mut input) = (Shape::of(call), params.as_object().cloned().unwrap_or_default());
    for (own, known) in shape.renames().iter().filter(|(own, _)| call.input.contains_key(*own)) {
        let value = input.remove(*known);
        input.extend(value.map(|value| ((*own).to_owned(), value)));
    }
    let kept = shape.set_aside(call).iter().filter_map(|key| call.input.get_key_value(*key));
    input.extend(kept.map(|(key, value)| (key.clone(), value.clone())));
    input
}

fn of_shape(call: &ToolCall, shape: Shape, params: Params) -> Actions {
    let one = |kind, name, target, effect, params| {
        Ok(vec![at(call, kind, name, vec![target], effect, params)])
    };
    let file_key = if call.tool == "NotebookEdit" { "notebook_path" } else { "file_path" };
    match shape {
        Shape::Bash | Shape::PowerShell => {
            let name = if shape == Shape::Bash { "bash" } else { "powershell" };
            let folder = call.input.get("dir_path").and_then(Value::as_str);
            let cwd = folder.and_then(|it| resolve(call, it).into_iter().next());
            one(
                Kind::Shell,
                name,
                format!("cwd:{}", cwd.as_ref().unwrap_or(&call.cwd)),
                SideEffect::Writes,
                params,
            )
        }
        Shape::Read => files(call, "fs.read_file", file_key, SideEffect::Reads, params),
        Shape::Write => files(call, "fs.write_file", file_key, SideEffect::Writes, params),
        Shape::Edit => files(call, "fs.edit_file", file_key, SideEffect::Writes, params),
        Shape::Search if params.get("path").is_none_or(Value::is_null) => {
            Ok(vec![file(call, "fs.search", ".", SideEffect::Reads, params)])
        }
        Shape::Search => files(call, "fs.search", "path", SideEffect::Reads, params),
        Shape::Patch => Ok(patch::changes(text(&params, "command")?)?
            .into_iter()
            .map(|it| changed_file(call, it))
            .collect()),
        Shape::Fetch => {
            urls(call)?.into_iter().map(|url| fetch(call, url, Params::new())).collect()
        }
        Shape::WebSearch => {
            one(Kind::McpTool, "web.search", "web".to_owned(), SideEffect::Reads, params)
        }
        Shape::Skill => one(
            Kind::Skill,
            "load",
            format!("skill:{}", text(&params, "skill")?),
            SideEffect::Reads,
            params,
        ),
        Shape::Other => match mcp_tool(call, &params)? {
            Some(action) => Ok(vec![action]),
            None => {
                let name = format!("{}.{}", call.source.name(), call.tool);
                Ok(vec![at(
                    call,
                    Kind::Custom,
                    &name,
                    vec![format!("cwd:{}", call.cwd)],
                    SideEffect::Writes,
                    params,
                )])
            }
        },
    }
}

/// An action on the first of `targets`, which is also read on the others.
fn at(
    call: &ToolCall,
    kind: Kind,
    name: &str,
    targets: Vec<String>,
    effect: SideEffect,
    params: Params,
) -> Translation {
    let mut targets = targets.into_iter();
    let action = action(kind, name, targets.next().unwrap_or_default(), params.into());
    let mut translation = Translation::new(&call.source.adapter(), action, effect);
    targets.for_each(|target| translation.also_read_at(&target));
    translation.adapted.can_mask = true;
    translation
}

fn text<'a>(params: &'a Params, key: &str) -> Result<&'a str, String> {
    params.get(key).and_then(Value::as_str).ok_or_else(|| format!("the tool's input has no {key}"))
}

fn resolve(call: &ToolCall, path: &str) -> Vec<String> {
    path::resolve(path, Folders { cwd: &call.cwd, home: &call.home })
}

fn file(
    call: &ToolCall,
    name: &str,
    path: &str,
    effect: SideEffect,
    params: Params,
) -> Translation {
    let targets = resolve(call, path).into_iter().map(|path| format!("file:{path}"));
    at(call, Kind::McpTool, name, targets.collect(), effect, params)
}

/// The parameter `key` is a path, or a list of them.
fn files(
    call: &ToolCall,
    name: &str,
    key: &str,
    effect: SideEffect,
    mut params: Params,
) -> Actions {
    let Some(paths) =
        params.get(key).and_then(Value::as_array).filter(|it| !it.is_empty()).cloned()
    else {
        let path = text(&params, key)?.to_owned();
        return Ok(vec![file(call, name, &path, effect, params)]);
    };
    params.remove(key);
    if paths.len() > MAX_PLACES || Value::from(params.clone()).to_string().len() > MAX_COPIED_BYTES
    {
        return Err("a call may list 64 paths at most, with 4 KiB of other arguments".to_owned());
    }
    let one = |path| {
        params.insert(key.to_owned(), path);
        Ok(unmaskable(file(call, name, text(&params, key)?, effect, params.clone())))
    };
    paths.into_iter().map(one).collect()
}

/// For an action whose parameters can't be turned back into the tool's input.
fn unmaskable(mut action: Translation) -> Translation {
    action.adapted.can_mask = false;
    action
}

fn changed_file(
    call: &ToolCall,
    Change { operation, path, removed, added }: Change<'_>,
) -> Translation {
    let (name, effect, texts) = match operation {
        Operation::Add => ("fs.write_file", SideEffect::Writes, vec![("content", added)]),
        Operation::Update => (
            "fs.edit_file",
            SideEffect::Writes,
            vec![("old_string", removed), ("new_string", added)],
        ),
        Operation::Delete => ("fs.delete_file", SideEffect::Deletes, Vec::new()),
    };
    let params = texts.into_iter().chain([("file_path", path.to_owned())]);
    unmaskable(file(
        call,
        name,
        path,
        effect,
        params.map(|(key, text)| (key.to_owned(), text.into())).collect(),
    ))
}

/// Gemini CLI fetches each word of its prompt that is a URL.
fn urls(call: &ToolCall) -> Result<Vec<&str>, String> {
    let prompt = text(&call.input, "prompt").ok().filter(|_| call.source == Source::Gemini);
    let words = prompt.unwrap_or_default().split(|it: char| it.is_whitespace() || it == '\u{feff}');
    let urls: Vec<_> =
        text(&call.input, "url").into_iter().chain(words.filter(|it| it.contains("://"))).collect();
    match urls.len() {
        0 => Err("the tool's input has no url".to_owned()),
        1..=MAX_PLACES => Ok(urls),
        _ => Err("a call may name 64 URLs at most".to_owned()),
    }
}

fn fetch(call: &ToolCall, url: &str, params: Params) -> Result<Translation, String> {
    let address = web::address(url)?;
    Ok(web::request(
        &call.source.adapter(),
        web::http_action("GET", &address, params),
        &address,
        None,
    ))
}

/// Claude Code's Monitor can open a WebSocket. That begins as a GET, and rules on egress are written for those URLs.
fn with_socket(call: &ToolCall, actions: Vec<Translation>) -> Actions {
    let url = call.input.get("ws").and_then(|ws| ws.get("url")?.as_str());
    let Some(url) = url.filter(|_| call.tool == "Monitor" && call.server.is_none()) else {
        return Ok(actions);
    };
    let url = match url.trim().split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("ws") => format!("http:{rest}"),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("wss") => format!("https:{rest}"),
        _ => url.to_owned(),
    };
    let with_socket = |action: Translation| {
        let params = action.proposal.action.params().and_then(Value::as_object).cloned();
        let socket = fetch(call, &url, params.unwrap_or_default())?;
        Ok(match action.proposal.action.kind {
            Kind::Shell => action.also_read_like(socket),
            _ => socket.also_read_like(action),
        })
    };
    actions.into_iter().map(with_socket).collect()
}

fn mcp_tool(call: &ToolCall, params: &Params) -> Result<Option<Translation>, String> {
    let is_resource = call.source == Source::Mcp && call.tool == READ_RESOURCE;
    let effect = if is_resource { SideEffect::Reads } else { SideEffect::Writes };
    let mut pairs = names::servers_and_tools(call)?.into_iter();
    let Some((server, tool)) = pairs.next() else { return Ok(None) };
    let mut first =
        at(call, Kind::McpTool, &tool, vec![format!("mcp:{server}")], effect, params.clone());
    for (server, name) in pairs {
        let action = kuberein_engine::Action {
            name,
            target: format!("mcp:{server}"),
            ..first.proposal.action.clone()
        };
        first.also_read_as(&call.source.adapter(), action, None);
    }
    Ok(Some(if is_resource { unmaskable(first) } else { first }))
}
