//! The method, URL and headers of the request that a gateway asks about.

use http::request::Parts;

use crate::headers::METHOD_OVERRIDE_HEADERS;

/// What a gateway says about bodies by the path that it calls. No header can say it, because an
/// agent could send that header too.
#[derive(Clone, Copy, PartialEq)]
pub enum Bodies {
    Unstated,
    /// It passes each one on, so an empty body is really empty.
    Passed,
    /// It passes none on, as on a route for uploads.
    Withheld,
}

/// The paths that a gateway can call.
pub const PREFIXES: [(&str, Bodies); 3] = [
    ("/v1/authz-with-body", Bodies::Passed),
    ("/v1/authz-without-body", Bodies::Withheld),
    ("/v1/authz", Bodies::Unstated),
];

pub struct RequestLine {
    /// In upper case.
    pub method: String,
    pub url: String,
    pub bodies: Bodies,
}

/// Envoy adds the path to the prefix, and Traefik calls the prefix itself, so an agent can't pick the form.
pub fn request_line(head: &Parts) -> Result<RequestLine, String> {
    let forwarded = |name| header(head, name)?.ok_or_else(|| format!("the gateway sent no {name}"));
    let whole = head.uri.path_and_query().map_or("", |it| it.as_str());
    let (prefix, bodies, path) = (PREFIXES.iter())
        .find_map(|(prefix, bodies)| Some((*prefix, *bodies, whole.strip_prefix(prefix)?)))
        .ok_or("the path is not one for gateways")?;
    let (method, host, path) = if head.uri.path() == prefix {
        (
            forwarded("x-forwarded-method")?,
            forwarded("x-forwarded-host")?,
            forwarded("x-forwarded-uri")?,
        )
    } else if head.headers.contains_key("x-forwarded-uri") {
        return Err(format!("a request with x-forwarded-uri belongs at {prefix} itself"));
    } else {
        let host = head.uri.authority().map_or_else(|| forwarded("host"), |it| Ok(it.as_str()))?;
        (head.method.as_str(), host, path)
    };
    let scheme = forwarded("x-forwarded-proto")?;
    if host.contains(['/', '\\', '?', '#'])
        || host.is_empty()
        || !path.starts_with('/')
        || !scheme.chars().all(|c| c.is_ascii_alphabetic())
    {
        return Err("the request's scheme, host or path is not valid".to_owned());
    }
    let (method, url) = (method.to_ascii_uppercase(), format!("{scheme}://{host}{path}"));
    Ok(RequestLine { method, url, bodies })
}

pub fn refuse_disguises(head: &Parts) -> Result<(), String> {
    // With any of these, what the upstream does is not what the request line says.
    let mut disguises = METHOD_OVERRIDE_HEADERS.into_iter().chain(["sec-websocket-key"]);
    match disguises.find(|name| head.headers.contains_key(*name)) {
        Some(name) => Err(format!("the header {name} would hide what the request does")),
        None => Ok(()),
    }
}

pub fn header<'a>(head: &'a Parts, name: &str) -> Result<Option<&'a str>, String> {
    let mut values =
        head.headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value)),
        _ => Err(format!("the header {name} is repeated, or is not text")),
    }
}

pub fn has_other_than(head: &Parts, name: &str, harmless: &str) -> bool {
    let mut values = head.headers.get_all(name).iter();
    values.any(|value| !value.as_bytes().eq_ignore_ascii_case(harmless.as_bytes()))
}
