//! E-mail addresses.

use std::sync::LazyLock;

use regex::Regex;

use super::texts::{ends_with_escape, tail};
use super::{Report, Text};
use crate::pattern::fixed;

static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| fixed(r"[\p{L}\p{N}_][\p{L}\p{N}._%+'-]*@(?:[\p{L}\p{N}-]+\.)+\p{L}{2,}"));

/// `logo@2x.png` and `getty@tty1.service` have the shape, but end in no domain.
const FILE_ENDINGS: [&str; 12] =
    ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "tgz", "service", "timer"];

pub(super) fn find(Text { text, .. }: &Text<'_>, report: &mut impl Report) {
    if !text.contains('@') {
        return;
    }
    for address in ADDRESS.find_iter(text) {
        let before = tail(text.get(..address.start()).unwrap_or_default(), 64);
        let is_userinfo = before
            .rsplit_once("://")
            .is_some_and(|(_, user)| !user.contains(['/', '?', '#', ' ', '\n', '"', ',']));
        let is_file = address
            .as_str()
            .rsplit('.')
            .next()
            .is_some_and(|ending| FILE_ENDINGS.contains(&ending));
        if !is_userinfo && !is_file && !address.as_str().starts_with("git@") {
            let is_escaped = text.get(..=address.start()).is_some_and(ends_with_escape);
            report(address.start() + usize::from(is_escaped)..address.end(), "email", 0.9, false);
        }
    }
}

pub(super) fn is_at_any(address: &str, domains: &[String]) -> bool {
    let host = address.rsplit('@').next().unwrap_or_default().to_lowercase();
    let is_at = |domain: &String| {
        host.strip_suffix(&domain.to_lowercase())
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    domains.iter().any(is_at)
}
