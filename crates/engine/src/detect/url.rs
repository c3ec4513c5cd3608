//! The parts of a URL that carry credentials: finding them to mask, or dropping them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::fixed;

const SECRET_KEYS: &str = "token|secret|sig|signature|auth|authorization|cookie|pass|passwd|password|pwd|credential|api[_-]?key";
/// These are as often the name of what is acted on, which an approver must see.
const DOUBTFUL_KEYS: &str = "key|code|session";

/// What only its place in a URL gives away: a lone user name, and the value of a telling key.
static IN_URL: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [format!("{SECRET_KEYS}|{DOUBTFUL_KEYS}"), SECRET_KEYS.to_owned()].map(|keys| {
        fixed(&format!(
            r"https?://([^\s:/@?#\\]+)@|[?&#](?:[A-Za-z0-9_.-]*[_.-])?(?i:{keys})=([^&#;\s]+)"
        ))
    })
});
static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| fixed(&format!("^(?i:{SECRET_KEYS})$")));

/// The bytes of `text` that their place in a URL marks as secret.
pub fn secrets(text: &str, with_doubtful_keys: bool) -> Vec<Range<usize>> {
    if memchr::memchr2(b'@', b'=', text.as_bytes()).is_none() {
        return Vec::new();
    }
    let [with_doubtful, without] = &*IN_URL;
    let found = if with_doubtful_keys { with_doubtful } else { without }.captures_iter(text);
    found.filter_map(|it| Some(it.get(1).or(it.get(2))?.range())).collect()
}

/// For a key of a query that has been parsed.
pub fn is_secret_key(key: &str) -> bool {
    !key.is_empty() && SECRET_KEY.is_match(key)
}

/// Drops userinfo, query and fragment. Where a target can be read in two ways, more is dropped.
pub fn without_secrets(target: &str) -> String {
    let (scheme, rest) = match target.split_once("://") {
        Some((scheme, rest)) if !scheme.contains(['@', '?', '#', '/']) => {
            (format!("{scheme}://"), rest)
        }
        _ => (String::new(), target),
    };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let (before_query, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    // `user:pass/word@host` and `user:pass?word@host`: what looks like a port is not one.
    let host = authority.rsplit('@').next().unwrap_or_default();
    let has_odd_port = host
        .rsplit_once(':')
        .is_some_and(|(_, port)| !port.ends_with(']') && port.parse::<u16>().is_err());
    let has_password = authority.contains([':', '@']) && !authority.starts_with('[');
    match before_query.rsplit_once('@') {
        _ if has_odd_port && authority == before_query && query.contains('@') => {
            format!("{scheme}…")
        }
        Some((_, after)) if scheme.is_empty() => format!("…@{after}"),
        Some((userinfo, after)) if userinfo.len() > authority.len() && has_password => {
            format!("{scheme}…@{after}")
        }
        _ => format!("{scheme}{host}{}", before_query.strip_prefix(authority).unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_the_place_and_drops_the_credentials() {
        for (target, shown) in [
            ("db:prod/orders", "db:prod/orders"),
            ("https://api.example.com/v1?key=hunter2#frag", "https://api.example.com/v1"),
            ("https://api.example.com/v1?mail=a@example.com", "https://api.example.com/v1"),
            ("postgres://app:hunter2@db:5432/orders", "postgres://db:5432/orders"),
            ("postgres://app:hun@ter2@db/orders", "postgres://db/orders"),
            ("postgres://app:hun/ter2@db/orders", "postgres://…@db/orders"),
            ("postgres://app:h@un/ter2@db/orders", "postgres://…@db/orders"),
            ("postgres://app:123/abc@db/orders", "postgres://…@db/orders"),
            ("postgres://app:hun?ter2@db/orders", "postgres://…"),
            ("jdbc:mysql://app:hunter2@db/orders", "jdbc:mysql://db/orders"),
            ("https://registry.example.com/@scope/pkg", "https://registry.example.com/@scope/pkg"),
            ("http://[fd00::1]/a@b", "http://[fd00::1]/a@b"),
            ("app:hunter2@db/orders", "…@db/orders"),
            ("/login?next=https://app:hunter2@db", "/login"),
        ] {
            assert_eq!(super::without_secrets(target), shown);
        }
    }
}
