//! YAML that kubectl reads differently, so that a file and the cluster would enforce different rules.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::events::{self, Node, Shape};
use crate::finding::{Code, Finding};
use crate::pattern::fixed;
use crate::text::quoted;

/// What some YAML reader takes for a boolean, null or number, once underscores are removed.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"(?i-u)^(y|n|yes|no|on|off|true|false|null|~|[-+]?(0x[0-9a-f]+|0[ob][0-9]+|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?))$",
    )
});

/// The spellings that every YAML reader agrees on.
static PORTABLE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(concat!(
        r"(?-u)^([yYnN~]|[yY]es|YES|[nN]o|NO|[oO](n|ff)|ON|OFF|[tT]rue|TRUE|[fF]alse|FALSE|[nN]ull|NULL|",
        r"[-+]?([1-9]\d*(_\d+)*|0[0-7]{0,20}|0x[0-9a-fA-F]{1,15}|0o[0-7]{1,20}|0b[01]{1,62}|",
        r"((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?))$"
    ))
});

/// Finds the ambiguous YAML in a file, by document index.
pub fn ambiguities(text: &str) -> HashMap<usize, Vec<Finding>> {
    let mut found: HashMap<usize, Vec<Finding>> = HashMap::new();
    events::walk(text, |node| {
        if let Some((message, fix)) = ambiguity(text, &node) {
            found.entry(node.document).or_default().push(Finding::new(
                Code::InvalidFile,
                node.place.clone(),
                message,
                fix,
            ));
        }
    });
    found
}

fn ambiguity(text: &str, node: &Node<'_>) -> Option<(String, &'static str)> {
    const QUOTE: &str =
        "put it in quotes if it is text; otherwise spell it plainly, as in `true` or `1000`";
    if let Some(tag) = node.tag {
        let message = format!(
            "YAML takes {} for a tag, and kubectl drops or interprets it",
            quoted(&tag.original())
        );
        return (!tag.is_yaml_core_schema_tag("str"))
            .then_some((message, "remove it, or put the whole value in quotes"));
    }
    match node.shape {
        Shape::DocumentStart if node.document > 0 && !is_separator_line(text, node) => Some((
            "kubectl does not see a new document here, and would drop or refuse it".to_owned(),
            "put `---` on a line of its own before it, and end lines with LF or CRLF",
        )),
        Shape::Key { text: "<<", plain: true, position: 1.. } => Some((
            "kubectl lets `<<` overwrite the keys before it, and other readers do not".to_owned(),
            "make `<<` the first key",
        )),
        Shape::Key { text, plain: true, .. } if is_special(text) => Some((
            format!("kubectl does not read the key {} as text", quoted(text)),
            "put it in quotes",
        )),
        Shape::Scalar { text, plain: true } if is_special(text) && !PORTABLE.is_match(text) => {
            Some((
                format!("kubectl and other YAML readers disagree on what {} is", quoted(text)),
                QUOTE,
            ))
        }
        Shape::Scalar { .. }
            if text.get(node.bytes.clone())?.contains(['\u{85}', '\u{2028}', '\u{2029}']) =>
        {
            Some((
                "this has a Unicode line separator in it, which kubectl takes for a line break"
                    .to_owned(),
                r"remove it, or write it as `\u2028` or the like in double quotes",
            ))
        }
        _ => None,
    }
}

fn is_special(text: &str) -> bool {
    if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        SPECIAL.is_match(&text.replace('_', ""))
    } else {
        text.len() <= "false".len() && SPECIAL.is_match(text)
    }
}

/// kubectl cuts a file at lines that hold `---` and at most a comment, and reads one document from each piece.
fn is_separator_line(text: &str, node: &Node<'_>) -> bool {
    let Some((before, from)) = text.split_at_checked(node.bytes.start) else { return false };
    let rest = from.split('\n').next().and_then(|line| line.strip_prefix("---")).map(str::trim);
    before.ends_with('\n') && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
}
