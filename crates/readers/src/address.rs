//! The addresses that an action contacts.

use url::{Host, Url as Parsed};

use crate::collector::{Collector, FileUse, Location};
use crate::limits::Result;
use crate::lists::{Access, Url};
use crate::word::{SHOWN_UNKNOWN, UNKNOWN, Word, shown};

/// For an operand that is always an address, with or without its scheme. A `file:` URL is a file.
pub fn add(address: &Word, scheme: &str, location: &Location, found: &mut Collector) -> Result {
    let text = address.text.trim();
    let (scheme, rest) = split_scheme(text).unwrap_or((scheme, text));
    if scheme.eq_ignore_ascii_case("file") {
        let path = Parsed::parse(text).ok().and_then(|it| it.to_file_path().ok());
        let path = path.map_or(Word::unknown(), |it| address.with_text(it.to_string_lossy()));
        return found.add_file(&path, location, FileUse { access: Access::Read, recursive: false });
    }
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let url = normalised(scheme, authority, tail);
    // Clients disagree about a backslash, and curl expands braces.
    let is_ambiguous = authority.contains(['\\', '{', UNKNOWN]);
    let is_a_guess = !address.is_certain && !tail.contains(UNKNOWN);
    if url.is_none() || is_ambiguous || is_a_guess {
        found.add_url(Url { url: SHOWN_UNKNOWN.to_owned(), host: SHOWN_UNKNOWN.to_owned() })?;
    }
    let Some(url) = url else { return Ok(()) };
    let path = tail.split(['?', '#']).next().unwrap_or_default();
    if path.split_once('{').is_some_and(|(_, choices)| choices.contains(',')) {
        found.add_url(Url { url: SHOWN_UNKNOWN.to_owned(), host: url.host.clone() })?;
    }
    found.add_url(url)
}

/// For an operand that may instead be a local name, as git's `origin` is. Returns the path on the
/// other machine if it was an address: `https://host/a` or `user@host:a`.
pub fn add_if_remote(
    word: &Word,
    location: &Location,
    found: &mut Collector,
) -> Result<Option<Word>> {
    if has_scheme(&word.text) || word.text.starts_with(UNKNOWN) {
        add(word, "ssh", location, found)?;
        return Ok(has_scheme(&word.text).then(|| Word::new("")));
    }
    match word.text.split_once(':') {
        // One letter is a drive.
        Some((host, path)) if host.len() > 1 && !host.contains('/') => {
            add(&word.with_text(host), "ssh", location, found)?;
            Ok(Some(word.with_text(path)))
        }
        _ => Ok(None),
    }
}

pub fn has_scheme(text: &str) -> bool {
    split_scheme(text).is_some()
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once(':')?;
    let is_scheme = scheme.len() > 1
        && scheme.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it));
    // Browsers and curl forgive a wrong number of slashes after these.
    let is_forgiven = ["http", "https", "file"].iter().any(|it| it.eq_ignore_ascii_case(scheme));
    (is_scheme && (rest.starts_with("//") || is_forgiven))
        .then(|| (scheme, rest.trim_start_matches(['/', '\\'])))
}

/// With one spelling of the host, and without credentials.
fn normalised(scheme: &str, authority: &str, tail: &str) -> Option<Url> {
    // Only for a scheme such as http does the parser turn 2130706433 into 127.0.0.1.
    let parsed = Parsed::parse(&format!("http://{}", authority.replace(UNKNOWN, "0"))).ok()?;
    let host = match parsed.host()? {
        _ if authority
            .rsplit('@')
            .next()
            .is_some_and(|it| it.split(':').next().is_some_and(|it| it.contains(UNKNOWN))) =>
        {
            return None;
        }
        Host::Domain(name) => name.trim_end_matches('.').to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_canonical().to_string(),
    };
    let in_url = if host.contains(':') { format!("[{host}]") } else { host.clone() };
    let port = authority.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    let port = port.map(|it| format!(":{it}")).unwrap_or_default();
    let mut url = Parsed::parse(&format!("{scheme}://{in_url}{port}{}", shown(tail))).ok()?;
    if url.is_special() && (url.path().contains('%') || url.path().contains("//")) {
        url.set_path(&plain_url_path(url.path()));
    }
    Some(Url { url: url.into(), host })
}

/// Web servers take `//%61dmin` for `/admin`. An escaped mark such as `%2F` can mean something else, so it stays.
pub fn plain_url_path(mut path: &str) -> String {
    let mut plain = String::with_capacity(path.len());
    while let Some(next) = path.chars().next() {
        let code = path.strip_prefix('%').and_then(|it| u8::from_str_radix(it.get(..2)?, 16).ok());
        // After a stray `%`, a letter would make a new escape.
        let is_safe = !plain.bytes().rev().take(2).any(|it| it == b'%');
        let unescaped =
            code.filter(|it| is_safe && (it.is_ascii_alphanumeric() || b"-._~".contains(it)));
        let (next, bytes) = unescaped.map_or((next, next.len_utf8()), |it| (it.into(), 3));
        plain.extend((next != '/' || !plain.ends_with('/')).then_some(next));
        path = path.get(bytes..).unwrap_or_default();
    }
    plain
}
