//! Finding policy files and reading them as text.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use kuberein_crds::API_VERSION;
use kuberein_engine::document::{self, MAX_FILE_BYTES, Syntax};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

const BUILTIN_PREFIX: &str = "builtin:";
pub const BASELINE: &str = include_str!("../../../charts/kuberein-policies/baseline.yaml");

/// A ConfigMap mount's own folders, what macOS and Emacs leave beside a file, and Git's and its hosts' files.
const IGNORED_PREFIXES: [&str; 4] = ["..", "._", ".#", ".git"];
/// The files of Kustomize, Helm and Renovate, without their extensions.
const TOOL_FILES: [&str; 5] = ["kustomization", "Chart", "values", "values.schema", "renovate"];

#[derive(Debug, PartialEq, Eq)]
pub struct File {
    /// The path as the user gave it.
    pub name: String,
    pub syntax: Syntax,
    /// The file's text, or why it could not be read.
    pub text: Result<String, String>,
    /// Its digest, if it is a built-in policy that is not to be linted or tested again.
    pub builtin_digest: Option<&'static str>,
}

/// As `read`, for a command that only decides.
pub fn read_to_decide(paths: &[PathBuf]) -> Vec<Arc<File>> {
    let quick = |file: Arc<File>| match file.name.as_str() {
        "builtin:baseline" => {
            let text = include_str!(concat!(env!("OUT_DIR"), "/baseline.json")).to_owned();
            Arc::new(File {
                name: file.name.clone(),
                syntax: Syntax::Json,
                text: Ok(text),
                builtin_digest: Some(env!("BASELINE_DIGEST")),
            })
        }
        _ => file,
    };
    read(paths).into_iter().map(quick).collect()
}

/// Whether it names a built-in policy, and no file.
pub fn is_builtin(path: &Path) -> bool {
    path.to_str().is_some_and(|it| it.starts_with(BUILTIN_PREFIX))
}

/// Reads the policy files under `paths`, each once, however many paths lead to it.
pub fn read(paths: &[PathBuf]) -> Vec<Arc<File>> {
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for root in paths {
        if let Some(name) = root.to_str().and_then(|it| it.strip_prefix(BUILTIN_PREFIX)) {
            let text = (name == "baseline").then(|| BASELINE.to_owned());
            let text =
                text.ok_or_else(|| "the only built-in policy is builtin:baseline".to_owned());
            files.extend(seen.insert(root.clone()).then(|| Arc::new(file(root, text))));
            continue;
        }
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let mut is_empty = true;
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_ignored(entry.path())) {
            let (path, text) = match entry {
                Ok(entry) if !is_policy_file(&entry) => continue,
                Ok(entry)
                    if is_for_another_tool(entry.path(), root) && !holds_a_policy(entry.path()) =>
                {
                    continue;
                }
                Ok(entry) => (entry.path().to_owned(), None),
                Err(error)
                    if error.depth() > 0
                        && error.path().is_some_and(|path| is_for_another_tool(path, root)) =>
                {
                    continue;
                }
                Err(error) => {
                    let problem =
                        error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                    (error.path().unwrap_or(root).to_owned(), Some(Err(problem)))
                }
            };
            is_empty = false;
            if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                files.push(Arc::new(file(
                    &path,
                    text.unwrap_or_else(|| read_text(&path).map_err(|error| error.to_string())),
                )));
            }
        }
        if is_empty {
            files.push(Arc::new(file(
                root,
                Err("there is no .yaml, .yml or .json file in it".to_owned()),
            )));
        }
    }
    files
}

/// Decodes UTF-8, or the encoding that a byte order mark names, and drops the mark.
pub fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

fn read_text(path: &Path) -> io::Result<String> {
    let text =
        io::read_to_string(decoded(std::fs::File::open(path)?).take(MAX_FILE_BYTES as u64 + 1))?;
    if text.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(text)
}

fn file(path: &Path, text: Result<String, String>) -> File {
    File {
        name: path.display().to_string(),
        syntax: syntax(path).unwrap_or(Syntax::Yaml),
        text,
        builtin_digest: None,
    }
}

fn syntax(path: &Path) -> Option<Syntax> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "yaml" | "yml" => Some(Syntax::Yaml),
        "json" => Some(Syntax::Json),
        _ => None,
    }
}

/// A file that is named outright is read whatever it is called.
fn is_policy_file(entry: &DirEntry) -> bool {
    !entry.path().is_dir() && (entry.depth() == 0 || syntax(entry.path()).is_some())
}

fn is_ignored(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        IGNORED_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
    })
}

/// Whether a walk from `root` found it under a name with a dot first, or it is one of `TOOL_FILES`.
fn is_for_another_tool(path: &Path, root: &Path) -> bool {
    let below = path.strip_prefix(root).unwrap_or(path);
    let stem = below.file_stem().unwrap_or_default().to_string_lossy();
    below.iter().any(|name| name.to_string_lossy().starts_with('.'))
        || TOOL_FILES.contains(&stem.as_ref())
        || stem.starts_with("values") && path.with_file_name("Chart.yaml").exists()
}

/// Whether a file that looks like another tool's holds a policy, or may once a syntax error is
/// fixed.
fn holds_a_policy(path: &Path) -> bool {
    // A chart's values may hold rules for its templates to use.
    let is_for_a_chart = path.with_file_name("Chart.yaml").exists();
    let is_manifest = |value: &Value| value.get("apiVersion").is_some_and(|it| it == API_VERSION);
    let is_plain_policy = |value: &Value| {
        let first = |key| value.get(key).unwrap_or(value).get(0);
        value.get("default_verdict").is_some()
            || first("rules").is_some_and(|rule| rule.get("rule_id").is_some())
            || first("imports").is_some_and(|import| import.get("digest").is_some())
    };
    let is_policy = |value: &Value| {
        let items = value.get("items").and_then(Value::as_array).into_iter().flatten();
        items.chain([value]).any(is_manifest) || !is_for_a_chart && is_plain_policy(value)
    };
    let Ok(text) = read_text(path) else { return false };
    [API_VERSION, "rule_id", "default_verdict", "sha256:"].iter().any(|it| text.contains(it))
        && document::parse(&text, syntax(path).unwrap_or(Syntax::Yaml))
            .map_or(!is_for_a_chart, |documents| documents.iter().any(|it| is_policy(&it.value)))
}
