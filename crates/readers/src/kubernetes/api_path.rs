//! A request straight to the API, such as `DELETE /api/v1/namespaces/shop`.

use super::kinds::{CONNECTIONS, Type};
use super::manifest::add;
use crate::collector::Collector;
use crate::limits::Result;
use crate::lists::{Url, Verb};

/// For the address that was listed last, if it is an API server's.
pub fn read_last_url(method: &str, found: &mut Collector) -> Result {
    let is_api = |it: &&Url| {
        it.host.starts_with("kubernetes") && it.host != "kubernetes.io" || it.url.contains(":6443/")
    };
    let Some(url) = found.lists.urls.last().filter(is_api) else { return Ok(()) };
    let verb =
        match method.get(..method.len().min(8)).unwrap_or_default().to_ascii_uppercase().as_str() {
            "POST" => Verb::Create,
            "PUT" | "PATCH" => Verb::Update,
            "DELETE" => Verb::Delete,
            _ => Verb::Get,
        };
    let path = url.url.splitn(4, '/').nth(3).unwrap_or_default().to_owned();
    read_api_path(verb, &path, found)
}

/// Does nothing for a path that is not a resource's.
pub fn read_api_path(verb: Verb, path: &str, found: &mut Collector) -> Result {
    let parts: Vec<_> = path
        .split('?')
        .next()
        .unwrap_or_default()
        .split('/')
        .filter(|it| !it.is_empty())
        .take(8)
        .collect();
    let (group, rest) = match parts.as_slice() {
        ["api", _, rest @ ..] => ("", rest),
        ["apis", group, _, rest @ ..] => (*group, rest),
        _ => return Ok(()),
    };
    let (namespace, rest) = match rest {
        ["namespaces", namespace, rest @ ..] if !matches!(rest, [] | ["finalize" | "status"]) => {
            (*namespace, rest)
        }
        rest => ("*", rest),
    };
    let [plural, rest @ ..] = rest else { return Ok(()) };
    let verb = match rest.get(1) {
        Some(&"eviction") => Verb::Delete,
        Some(part) if CONNECTIONS.contains(part) => Verb::Connect,
        _ => verb,
    };
    let name = rest.first().copied().or((verb != Verb::Create).then_some("*"));
    let mut resource = Type::named(plural, Some(group)).resource(verb, Some(namespace), name);
    (resource.subresource, resource.shows_content) =
        (rest.get(1).map(|it| (*it).into()), verb == Verb::Get);
    add(resource, found)
}
