//! Reading a request's body as its server might: as JSON, lines of JSON, a form, or text.

use std::convert::Infallible;
use std::sync::LazyLock;

use futures::FutureExt;
use kuberein_engine::{MAX_BODY_DEPTH, Unseen, fixed_regex, json};
use regex::Regex;
use serde_json::Value;

use crate::web::fields;

pub const FOR_UPLOADS: &str = "a route for such uploads can use /v1/authz-without-body";

/// Room for the keys that stand above a body in a proposal.
const MAX_DEPTH: usize = MAX_BODY_DEPTH - 4;

/// The only form of a part's Content-Disposition that all servers read alike.
static DISPOSITION: LazyLock<Regex> = LazyLock::new(|| {
    let token = r#"[^\s"\\;]+"#;
    fixed_regex(&format!(
        r#"(?i)^form-data;\s*name=(?:"([^"\\;]*)"|({token}))(?:;\s*filename=(?:"([^"]*)"|({token})))?(?:;\s*filename\*={token})?$"#
    ))
});

#[derive(Default)]
pub struct Body {
    /// JSON, a list of the lines of NDJSON, or text. Null if there is no body.
    pub content: Value,
    pub form: Option<Value>,
    pub unseen: Option<Unseen>,
}

/// JSON is found whatever the Content-Type says, because many servers do not ask it either.
pub fn read(body: &[u8], content_type: &str) -> Result<Body, String> {
    let media_type = content_type.to_ascii_lowercase();
    if media_type.contains("multipart/form-data") && !body.is_empty() {
        let form = Some(multipart(body, content_type)?);
        return Ok(Body { content: as_text(body).into(), form, unseen: None });
    }
    let (content, mut unseen) = match str::from_utf8(body).ok().filter(|text| !text.contains('\0'))
    {
        Some("") => (Value::Null, None),
        Some(text) => (text_content(text.trim_start_matches('\u{feff}'))?, None),
        None => (binary_content(body)?, Some(Unseen::BodyFields)),
    };
    if content.is_string() && ["xml", "yaml"].iter().any(|it| media_type.contains(it)) {
        unseen = Some(Unseen::BodyFields);
    }
    // Some servers take a body with no type for a form.
    let is_form = media_type.contains("urlencoded")
        || media_type.is_empty() && content.is_string() && unseen.is_none();
    let form = is_form.then(|| fields(url::form_urlencoded::parse(body)));
    Ok(Body { content, form, unseen })
}

fn text_content(text: &str) -> Result<Value, String> {
    let could_be_mcp = || text.trim_start().starts_with(['{', '[']) || mentions_mcp(text);
    match json::parse(text.as_bytes(), MAX_DEPTH) {
        Ok(structured @ (Value::Object(_) | Value::Array(_))) => Ok(structured),
        Ok(_) if could_be_mcp() => Err("the body is a message inside a string".to_owned()),
        Err(error) if could_be_mcp() => {
            json_lines(text).ok_or_else(|| format!("the body is not valid JSON: {error}"))
        }
        _ => Ok(text.into()),
    }
}

fn json_lines(text: &str) -> Option<Value> {
    let line = |line: &str| {
        json::parse(line.as_bytes(), MAX_DEPTH - 1)
            .ok()
            .filter(|it| it.is_object() || it.is_array())
    };
    text.lines().filter(|line| !line.trim().is_empty()).map(line).collect()
}

/// Detectors still get the text in it. Servers read UTF-16, and pass over a bad byte, so a body that
/// they could take for JSON is refused.
fn binary_content(body: &[u8]) -> Result<Value, String> {
    let text = as_text(body);
    let json = text
        .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{fffd}' | '\u{feff}'));
    if json.starts_with(['{', '[']) || mentions_mcp(json) {
        return Err(format!(
            "the body is not UTF-8 text, and a server could take it for JSON; {FOR_UPLOADS}"
        ));
    }
    Ok(text.into())
}

fn mentions_mcp(text: &str) -> bool {
    text.contains("jsonrpc") || text.contains("tools/call")
}

/// Without NULs, so that UTF-16 reads as its letters.
fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "")
}

/// Each part's text by its name, or for a file its file name.
fn multipart(body: &[u8], content_type: &str) -> Result<Value, String> {
    let invalid =
        |why: &dyn std::fmt::Display| format!("the body is not a valid multipart form: {why}");
    let boundary = multer::parse_boundary(content_type).map_err(|error| invalid(&error))?;
    // What stands before the first part is no part of the form, and another server could read it as JSON.
    if !body.trim_ascii_start().starts_with(format!("--{boundary}").as_bytes()) {
        return Err(invalid(&"it does not begin with its boundary"));
    }
    let whole = futures::stream::iter([Ok::<_, Infallible>(body.to_vec())]);
    let (mut form, mut parts) = (multer::Multipart::new(whole, boundary), Vec::new());
    let reading = async {
        while let Some(part) = form.next_field().await.map_err(|error| invalid(&error))? {
            let encoding = part.headers().get("content-transfer-encoding").map(|it| it.as_bytes());
            let is_plain = |it: &[u8]| {
                ["7bit", "8bit", "binary"]
                    .iter()
                    .any(|plain| it.eq_ignore_ascii_case(plain.as_bytes()))
            };
            if !encoding.is_none_or(is_plain) {
                return Err(invalid(&"a part is encoded"));
            }
            let (name, file_name) = names(part.headers()).ok_or_else(|| {
                invalid(&"a part's Content-Disposition is not a plain name and filename")
            })?;
            let value = match file_name {
                Some(file_name) => file_name,
                None => as_text(&part.bytes().await.map_err(|error| invalid(&error))?),
            };
            parts.push((name, value));
        }
        Ok(())
    };
    // The whole body is here already, so the parser never has to wait.
    reading.now_or_never().unwrap_or_else(|| Err(invalid(&"it is cut short")))?;
    Ok(fields(parts))
}

/// A part's name and, if it is a file, the file's.
fn names(headers: &http::HeaderMap) -> Option<(String, Option<String>)> {
    let mut dispositions = headers.get_all("content-disposition").iter();
    let disposition = dispositions.next().filter(|_| dispositions.next().is_none())?;
    let disposition = String::from_utf8_lossy(disposition.as_bytes());
    let found = DISPOSITION.captures(&disposition)?;
    let either = |quoted, bare| Some(found.get(quoted).or(found.get(bare))?.as_str().to_owned());
    Some((either(1, 2)?, either(3, 4).filter(|name| !name.is_empty())))
}
