//! Which MCP server and tool an agent means by one name.

use super::{Source, ToolCall};

/// A name that can be split in more ways is refused.
const MAX_SPLITS: usize = 16;

/// Each server and tool that the name could stand for, the likeliest first. Empty if it is not an MCP tool.
pub fn servers_and_tools(call: &ToolCall) -> Result<Vec<(String, String)>, &'static str> {
    let name = call.tool.as_str();
    let pair = |(server, tool): (&str, &str)| (server.to_owned(), tool.to_owned());
    if let Some(server) = &call.server {
        return Ok(vec![pair((server, name))]);
    }
    let splits = |name: &str, mark: &str| {
        let at = name.match_indices(mark).map(|(at, _)| at).take(MAX_SPLITS + 1);
        at.filter_map(|at| Some(pair((name.get(..at)?, name.get(at + mark.len()..)?))))
            .collect::<Vec<_>>()
    };
    let marked = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    let mut pairs = match (call.source, marked) {
        (Source::Codex, Some((server, tool))) => {
            let with_tools = |server: String| {
                spellings(tool).into_iter().map(move |tool| (server.clone(), tool))
            };
            spellings(server).into_iter().flat_map(with_tools).collect()
        }
        (_, Some(_)) => splits(name.strip_prefix("mcp__").unwrap_or_default(), "__"),
        (Source::Gemini, None) => splits(name.strip_prefix("mcp_").unwrap_or_default(), "_"),
        // It joins the two with a hyphen, which servers' names have more often than tools' do.
        (Source::Copilot, None) => splits(name, "-").into_iter().rev().collect(),
        _ => Vec::new(),
    };
    if pairs.len() > MAX_SPLITS {
        return Err("the tool's name can be split into a server and a tool in more than 16 ways");
    }
    let mut seen = std::collections::HashSet::new();
    pairs.retain(|it| seen.insert(it.clone()));
    Ok(pairs)
}

/// Codex writes each hyphen as an underscore. Of a name with three or more, only the two plain spellings are tried.
fn spellings(name: &str) -> Vec<String> {
    let hyphenated = name.replace('_', "-");
    let mixed = [name.replacen('_', "-", 1), hyphenated.replacen('-', "_", 1)];
    let mixed = mixed.into_iter().filter(|_| name.matches('_').count() == 2);
    [name.to_owned(), hyphenated].into_iter().chain(mixed).collect()
}
