//! Taking credentials out of what is shown or stored.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::placeholders::could_be_secret_argument;
use super::{BuiltinDetector, Found, Masks, Text, credentials, texts, url};

/// The shortest line of a key that is hidden without question. No path or command looks like one.
const KEY_LINE: usize = 40;

#[derive(Clone, Copy)]
pub enum Masking {
    /// All that could be part of a credential.
    Whole,
    /// For approvers: a command must not vanish by being dressed up as a password or a key.
    OwnCharacters,
}

impl Masking {
    pub fn params(self, params: &Value) -> Cow<'_, Value> {
        self.masks(&named_texts(params))
            .map_or(Cow::Borrowed(params), |masks| Cow::Owned(masks.apply(params)))
    }

    pub fn text(self, text: &str) -> Cow<'_, str> {
        if text.len() < credentials::SHORTEST {
            return text.into();
        }
        let masks = self.masks(&[Text { text: text.into(), ..Text::default() }]);
        masks.and_then(|masks| masks.text(text, 0)).map_or(Cow::Borrowed(text), Cow::Owned)
    }

    fn masks(self, texts: &[Text<'_>]) -> Option<Masks> {
        let found = self.find(texts);
        (!found.is_empty()).then(|| Masks::default().with(&found))
    }

    pub(super) fn find(self, texts: &[Text<'_>]) -> Vec<Found> {
        let mut found = BuiltinDetector::Credentials.find(texts);
        for (position, this @ Text { text, key, .. }) in texts.iter().enumerate() {
            let mut add = |bytes, category: &'static str| {
                found.push(Found {
                    text: position,
                    bytes,
                    category: category.into(),
                    confidence: 1.0,
                    is_labelled: true,
                })
            };
            let is_whole = matches!(self, Self::Whole);
            for bytes in url::secrets(text, is_whole) {
                add(bytes, "");
            }
            let previous = position.checked_sub(1).and_then(|it| texts.get(it));
            if is_whole && url::is_secret_key(key) {
                add(0..text.len(), "");
            } else if previous.is_some_and(|it| is_secret_after(it, this)) {
                add(0..text.len(), credentials::ARGUMENT);
            }
        }
        if matches!(self, Self::OwnCharacters) {
            found = found.iter().flat_map(|found| own_characters(found, texts)).collect();
        }
        found
    }
}

/// In `{name: DB_PASSWORD, value: ...}` it is the name that says what the value is.
pub(super) fn named_texts(params: &Value) -> Vec<Text<'_>> {
    let is_telling = |key: &&str| credentials::names_a_secret(key) || url::is_secret_key(key);
    // The last `name` may stand some levels above, as an object's does in its `metadata`.
    let (mut texts, mut name) = (texts(Some(params)), "");
    for text in &mut texts {
        if let ("name", Cow::Borrowed(said)) = (text.key, &text.text) {
            name = said;
        } else if text.key.eq_ignore_ascii_case("value") {
            let mut names = [std::mem::take(&mut name)].into_iter().chain(text.other_names());
            text.key = names.find(is_telling).unwrap_or(text.key);
        }
    }
    texts
}

/// For two items of one list, such as `--password` and its value.
fn is_secret_after(flag: &Text<'_>, value: &Text<'_>) -> bool {
    flag.text.starts_with("--")
        && flag.key == value.key
        && credentials::names_a_secret(&flag.text)
        && could_be_secret_argument(&value.text, &flag.text)
}

fn own_characters(found: &Found, texts: &[Text<'_>]) -> Vec<Found> {
    let (whole, start) = (texts.get(found.text).map_or("", |it| &it.text), found.bytes.start);
    let text = whole.get(found.bytes.clone()).unwrap_or_default();
    let parts = if found.category == "private_key" {
        key_lines(text)
    } else {
        let ends_it = |c: char| !c.is_ascii_graphic() || "#?;|&`<>(){}'\"\\".contains(c);
        // What follows the end of a comment is code again.
        let end = text.find(ends_it).into_iter().chain(text.find("*/")).min();
        std::iter::once(0..end.unwrap_or(text.len())).collect()
    };
    let found =
        |part: Range<usize>| Found { bytes: start + part.start..start + part.end, ..found.clone() };
    parts.into_iter().filter(|part| !part.is_empty()).map(found).collect()
}

/// The runs of Base64: long ones, and a short last one.
fn key_lines(key: &str) -> Vec<Range<usize>> {
    let (mut lines, mut start, mut follows_line) = (Vec::new(), 0, false);
    for run in key.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"+/=".contains(byte))
    {
        let bytes = start..start + run.len();
        start = bytes.end + 1;
        if run.is_empty() {
            continue;
        }
        let after = key.get(bytes.end..).unwrap_or_default();
        let is_last =
            follows_line && after.trim_start_matches("\\n").trim_start().starts_with("-----END");
        follows_line = run.iter().any(|byte| byte.is_ascii_uppercase() || *byte == b'=')
            && (run.len() >= KEY_LINE || is_last);
        lines.extend(follows_line.then_some(bytes));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approver_sees_all_but_the_credentials_own_characters() {
        let (begin, end) = ("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----");
        let line = "Ab1+".repeat(16);
        for (text, shown) in [
            ("PGPASSWORD=hunter2!$x psql".to_owned(), "PGPASSWORD=[REDACTED] psql".to_owned()),
            ("password=\"hunter2; rm -rf /\"".into(), "password=\"[REDACTED]; rm -rf /\"".into()),
            (
                "https://evil.example:443#@good.example".into(),
                "https://evil.example:443#@good.example".into(),
            ),
            (
                "https://t0ken@a.example/?key=k&sig=s".into(),
                "https://[REDACTED]@a.example/?key=k&sig=[REDACTED]".into(),
            ),
            (format!("A= hvs.{}", "Zq7".repeat(8)), "A= [REDACTED]".into()),
            ("/* password=hunter2*/DROP".into(), "/* password=[REDACTED]*/DROP".into()),
            ("password = hunter2".into(), "password = [REDACTED]".into()),
            ("a --token Zq7Zq7Zq7Zq7Zq7Zq7 b".into(), "a --token [REDACTED] b".into()),
            (format!("a --secret-key {}", "Zq7/".repeat(10)), "a --secret-key [REDACTED]".into()),
            ("pg://a:b$(reboot)@db".into(), "pg://a:[REDACTED](reboot)@db".into()),
            (
                format!("{begin}\n{line}\nQQ==\n{end}"),
                format!("{begin}\n[REDACTED]\n[REDACTED]\n{end}"),
            ),
            (
                format!("{begin}\n{line}\nreboot\n{end}"),
                format!("{begin}\n[REDACTED]\nreboot\n{end}"),
            ),
            (format!("echo '{begin}'; rm -rf /"), format!("echo '{begin}'; rm -rf /")),
        ] {
            assert_eq!(Masking::OwnCharacters.text(&text), shown);
        }
        assert_eq!(
            Masking::Whole.text("https://t0ken@example.com/a?monkey=1&api_key=k&X-Amz-Signature=s"),
            "https://[REDACTED]@example.com/a?monkey=1&api_key=[REDACTED]&X-Amz-Signature=[REDACTED]"
        );
        let params = serde_json::json!({"env": [{"name": "DB_PASSWORD", "value": "hunter2"}, {"name": "A", "value": "b"}], "query": {"sig": "s"}});
        let masked = r#"{"env":[{"name":"DB_PASSWORD","value":"[REDACTED]"},{"name":"A","value":"b"}],"query":{"sig":"[REDACTED]"}}"#;
        assert_eq!(Masking::Whole.params(&params).to_string(), masked);
        for params in [
            serde_json::json!({"metadata": {"name": "db-password"}, "spec": {"value": "hunter2"}}),
            serde_json::json!({"name": "DB_PASSWORD", "value": {"value": "hunter2"}}),
            serde_json::json!({"password": {"name": "db", "value": "hunter2"}}),
            serde_json::json!({"name": "Prod DB", "key": "DB_PASSWORD", "value": "hunter2"}),
        ] {
            let masked = params.to_string().replace("hunter2", "[REDACTED]");
            assert_eq!(Masking::Whole.params(&params).to_string(), masked);
        }
        let argv =
            serde_json::json!({"argv": ["mysql", "--password", "hunter2", "--host", "orders"]});
        let masked = r#"{"argv":["mysql","--password","[REDACTED]","--host","orders"]}"#;
        assert_eq!(Masking::Whole.params(&argv).to_string(), masked);
        assert_eq!(Masking::OwnCharacters.params(&argv).to_string(), masked);
        let token = serde_json::json!(["--token", "Zq7Zq7Zq7Zq7Zq7Zq7"]);
        assert_eq!(Masking::OwnCharacters.params(&token)[1], "[REDACTED]");
        let flag = serde_json::json!({"name": "--password", "value": "hunter2"});
        assert_eq!(Masking::Whole.params(&flag)["value"], "[REDACTED]");
        assert_eq!(Masking::Whole.text("password=\"two words\""), "password=\"[REDACTED]\"");
    }
}
