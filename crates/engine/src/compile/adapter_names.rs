//! Names that look meant for one of Kuberein's adapters, and that the adapter never produces.
//!
//! An agent's own proposal may use any name, so these are only warnings.

use kuberein_readers::path::WILDCARDS;
use kuberein_readers::{CONNECTIONS, is_a_known_command, plural_name};

use super::reader::Lint;
use crate::finding::Code;
use crate::model::applies_to::AppliesTo;
use crate::pattern::Glob;
use crate::place::Place;
use crate::predicate::Leaf;
use crate::text::quoted;
use crate::vocabulary::Kind;

const ADMISSION: &str = "k8s-admission/1";
const CLAUDE_CODE: &str = "claude-code/1";
const HTTP: &str = "http-proxy/1";
const ADAPTERS: [&str; 7] =
    [ADMISSION, CLAUDE_CODE, "codex/1", "copilot/1", "gemini/1", HTTP, "mcp-proxy/1"];

const VERBS: [&str; 4] = ["create", "update", "delete", "connect"];
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

struct Mistake {
    adapter: &'static str,
    /// The only kind of action that it could be meant for, if the name tells.
    kind: Option<Kind>,
    /// The name to use, or else why there is none.
    correction: Result<String, String>,
}

/// Checks the globs of a rule's `applies_to` or a Mandate's `allowed`, which is at `place`.
pub fn check_scope(scope: &AppliesTo, place: &Place, lint: &mut Lint) {
    type Find = fn(&str) -> Option<Mistake>;
    let (for_names, for_targets): (Find, Find) = match scope.kinds.as_deref() {
        Some([Kind::Shell]) => (in_shell_name, in_shell_target),
        _ => (in_name, in_target),
    };
    for (key, globs, find) in [
        ("name_globs", &scope.name_globs, for_names),
        ("target_globs", &scope.target_globs, for_targets),
    ] {
        let texts: Vec<&str> = globs.iter().flatten().map(Glob::as_str).collect();
        for (index, text, mistake) in mistakes(&texts, find) {
            if mistake.is_possible_in(scope) {
                mistake.warn(text, &place.key(key).index(index), lint);
            }
        }
    }
    for (index, glob) in scope.adapters.iter().flatten().enumerate() {
        if let Some(adapter) = ADAPTERS.into_iter().find(|it| unversioned(it) == glob.as_str()) {
            let message = format!("this does not match `{adapter}`, which ends in a version");
            let fix = format!("write `{}/*`", unversioned(adapter));
            lint.report(Code::NeverMatches, &place.key("adapters").index(index), message, fix);
        }
    }
}

/// Checks the names in a condition, whose operand is at `place`.
pub fn check_condition(Leaf { path, test, .. }: &Leaf, place: &Place, lint: &mut Lint) {
    let find = match path.field.path.as_str() {
        "action.name" => in_name,
        "action.target" => in_target,
        "action.method" => in_method,
        _ => return,
    };
    for (_, text, mistake) in mistakes(&test.texts(), find) {
        mistake.warn(text, place, lint);
    }
}

/// Finds the mistaken names, except those whose correction is listed too, as in `[POST, post]`.
fn mistakes<'a>(
    texts: &[&'a str],
    find: fn(&str) -> Option<Mistake>,
) -> Vec<(usize, &'a str, Mistake)> {
    let listed: std::collections::HashSet<&str> = texts.iter().copied().collect();
    let is_listed =
        |mistake: &Mistake| mistake.correction.as_deref().is_ok_and(|name| listed.contains(name));
    let found = |(index, text): (usize, &&'a str)| {
        Some((index, *text, find(text).filter(|mistake| !is_listed(mistake))?))
    };
    texts.iter().enumerate().filter_map(found).collect()
}

impl Mistake {
    fn is_possible_in(&self, AppliesTo { kinds, adapters, .. }: &AppliesTo) -> bool {
        self.kind.zip(kinds.as_ref()).is_none_or(|(kind, kinds)| kinds.contains(&kind))
            && adapters.as_ref().is_none_or(|globs| globs.iter().any(|it| it.matches(self.adapter)))
    }

    fn warn(self, text: &str, place: &Place, lint: &mut Lint) {
        let message = format!("the adapter {} never produces {}", self.adapter, quoted(text));
        let fix = self.correction.map_or_else(|why| why, |name| format!("write {}", quoted(&name)));
        lint.report(Code::NeverMatches, place, message, fix);
    }
}

fn unversioned(adapter: &str) -> &str {
    adapter.split_once('/').map_or(adapter, |(name, _)| name)
}

fn in_name(name: &str) -> Option<Mistake> {
    in_kubernetes_name(name).or_else(|| in_tool_name(name)).or_else(|| in_method(name))
}

/// A hook names the shell, and not the command.
fn in_shell_name(name: &str) -> Option<Mistake> {
    let is_a_command = is_a_known_command(name.split([' ', '*']).next()?);
    let fix = "a shell action's name is `bash` or `powershell`; test `derived.commands`";
    in_name(name).or(is_a_command.then(|| of_a_hook(Err(fix.into()))))
}

fn in_shell_target(target: &str) -> Option<Mistake> {
    let fix = "a shell action's target is its working folder; test `derived.files`";
    target.starts_with("file:").then(|| of_a_hook(Err(fix.into()))).or_else(|| in_target(target))
}

fn of_a_hook(correction: Result<String, String>) -> Mistake {
    Mistake { adapter: CLAUDE_CODE, kind: None, correction }
}

fn in_method(method: &str) -> Option<Mistake> {
    let right = METHODS.into_iter().find(|it| it.eq_ignore_ascii_case(method) && *it != method)?;
    Some(Mistake { adapter: HTTP, kind: Some(Kind::Http), correction: Ok(right.to_owned()) })
}

/// Claude Code's own names for its tools, as its permission rules spell them.
fn in_tool_name(name: &str) -> Option<Mistake> {
    let mistake = |correction| Some(of_a_hook(correction));
    if let Some(rest) = name.strip_prefix("mcp__") {
        let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
        let (tool, target) = (quoted(tool), quoted(&format!("mcp:{server}")));
        return mistake(Err(format!("write the name {tool}, and the target {target}")));
    }
    let tool = name.strip_prefix("claude-code.").unwrap_or(name);
    let right = match tool.split('(').next()?.trim_end_matches('*') {
        "Bash" => "bash",
        "PowerShell" => "powershell",
        "Read" => "fs.read_file",
        "Write" => "fs.write_file",
        "Edit" | "MultiEdit" | "NotebookEdit" => "fs.edit_file",
        "Glob" | "Grep" => "fs.search",
        "WebFetch" => "GET",
        "WebSearch" => "web.search",
        "Skill" => "load",
        "Monitor" if tool == name => "bash",
        "Agent" if tool == name => "claude-code.Agent",
        _ => return None,
    };
    mistake(Ok(right.to_owned()))
}

fn of_admission(correction: Result<String, String>) -> Option<Mistake> {
    Some(Mistake { adapter: ADMISSION, kind: Some(Kind::Custom), correction })
}

/// `k8s.VERB.RESOURCE`, with `/SUBRESOURCE` if there is one.
fn in_kubernetes_name(name: &str) -> Option<Mistake> {
    let rest = name.strip_prefix("k8s.")?;
    let (verb, path) = rest.split_once('.').unwrap_or((rest, "*"));
    let literal = verb.split(WILDCARDS).next()?;
    let is_pattern = literal != verb && VERBS.iter().any(|known| known.starts_with(literal));
    if is_pattern && verb == rest {
        return None;
    }
    let (resource, subresource) = path.split_at(path.find('/').unwrap_or(path.len()));
    let lower = literal.to_ascii_lowercase();
    let (verb, subresource) = match lower.as_str() {
        _ if is_pattern => (verb, subresource),
        "get" | "list" | "watch" | "read" | "logs" => {
            return of_admission(Err("admission sees no reads, so limit them with RBAC".into()));
        }
        _ if CONNECTIONS.contains(&subresource.trim_start_matches('/')) => ("connect", subresource),
        "patch" | "edit" | "replace" | "scale" => ("update", subresource),
        "deletecollection" => ("delete", subresource),
        "exec" => ("connect", "/exec"),
        "connect" if subresource.is_empty() && !resource.contains(WILDCARDS) => ("connect", "/*"),
        known if VERBS.contains(&known) => (known, subresource),
        _ => return of_admission(Err("its verbs are create, update, delete and connect".into())),
    };
    let right = format!("k8s.{verb}.{}{subresource}", plural(resource));
    of_admission(Ok(right.clone())).filter(|_| right != name)
}

fn in_target(target: &str) -> Option<Mistake> {
    in_kubernetes_target(target).or_else(|| in_url(target)).or_else(|| in_file(target))
}

/// A hook's target is `file:` and an absolute path.
fn in_file(target: &str) -> Option<Mistake> {
    let path = target.strip_prefix("file:").or(target.starts_with("~/").then_some(target))?;
    let is_relative =
        !path.is_empty() && !path.starts_with(['/', '*', '?', '[']) && !path.contains(':');
    let right = format!("file:*/{}", path.trim_start_matches("~/").trim_start_matches("./"));
    is_relative.then_some(of_a_hook(Ok(right)))
}

/// A gateway's target has a path, and no query, default port, percent-encoding or capital in its host.
fn in_url(target: &str) -> Option<Mistake> {
    let mistake = |correction| Some(Mistake { adapter: HTTP, kind: None, correction });
    let (scheme, rest) = target.split_once("://")?;
    let (scheme, (host, path)) =
        (scheme.to_lowercase(), rest.split_at(rest.find('/').unwrap_or(rest.len())));
    let default_port = match scheme.as_str() {
        "http" => ":80",
        "https" => ":443",
        _ => return None,
    };
    if path.split_once('?').is_some_and(|(_, query)| query.contains('=')) {
        return mistake(Err("a target has no query; test `action.params_redacted.query`".into()));
    }
    let is_escape = |it: &[u8]| matches!(it, [b'%', one, two] if one.is_ascii_hexdigit() && two.is_ascii_hexdigit());
    if path.as_bytes().windows(3).any(is_escape) {
        return mistake(Err("write the path decoded, as in `a b` for `a%20b`".into()));
    }
    // What follows a wildcard may be part of the path.
    let (literal, wild) =
        host.split_at(host.find(WILDCARDS).filter(|_| path.is_empty()).unwrap_or(host.len()));
    let literal = literal.strip_suffix(default_port).filter(|_| wild.is_empty()).unwrap_or(literal);
    let path = if path.is_empty() && wild.is_empty() { "/" } else { path };
    let right = format!("{scheme}://{}{wild}{path}", literal.to_lowercase());
    mistake(Ok(right.clone())).filter(|_| right != target && !host.contains('['))
}

/// `k8s:NAMESPACE/RESOURCE/NAME`.
fn in_kubernetes_target(target: &str) -> Option<Mistake> {
    let (namespace, rest) = target.strip_prefix("k8s:")?.split_once('/')?;
    let (resource, name) = rest.split_once('/')?;
    let right = format!("k8s:{namespace}/{}/{name}", plural(resource));
    of_admission(Ok(right.clone())).filter(|_| right != target)
}

/// A resource as the API's paths spell it: plural, in lower case, and without its group.
fn plural(resource: &str) -> String {
    if resource.contains('[') {
        return resource.to_owned();
    }
    let name = resource.split('.').next().unwrap_or(resource).to_ascii_lowercase();
    if name.is_empty() || name.ends_with('?') || name.contains('*') {
        name
    } else {
        plural_name(&name).to_string()
    }
}
