//! An HTTP request as an action, with its URL in the one spelling that rules are written for.

use kuberein_engine::{Action, Kind, Unseen};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::Url;

use crate::translation::{SideEffect, Translation, action};

pub struct Address {
    /// Scheme, host, port and path.
    pub target: String,
    /// The same, if there is a port to leave out.
    pub without_port: Option<String>,
    pub query: Option<String>,
}

/// The error says why no rule could be sure what the URL leads to.
pub fn address(url: &str) -> Result<Address, &'static str> {
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("the URL is not a valid http or https one")?;
    let path =
        percent_decode_str(url.path()).decode_utf8().map_err(|_| "the URL's path is not UTF-8")?;
    let segments: Vec<&str> = path.split(['/', '\\']).collect();
    // Plain dot segments are resolved by now. Servers disagree on what these others mean.
    let is_dots = |segment: &&str| matches!(*segment, "." | "..");
    if segments.iter().any(is_dots)
        || path.contains(|c: char| c.is_control() || c == ';')
        || percent_decode_str(&path).decode_utf8_lossy() != path
    {
        return Err(
            "the URL's path is encoded twice, or has a hidden dot segment, a `;` or a control character",
        );
    }
    let site =
        format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default().trim_end_matches('.'));
    let kept =
        segments.iter().enumerate().filter(|(at, it)| !it.is_empty() || at + 1 == segments.len());
    let path: String = kept.flat_map(|(_, segment)| ["/", segment]).collect();
    let (plain, query) = (format!("{site}{path}"), url.query().map(str::to_owned));
    Ok(match url.port() {
        Some(port) => {
            Address { target: format!("{site}:{port}{path}"), without_port: Some(plain), query }
        }
        None => Address { target: plain, without_port: None, query },
    })
}

/// As much of a URL that has no `address` as is safe to record.
pub fn site(url: &str) -> String {
    Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

/// A query or a form. A key that repeats has a list.
pub fn fields(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Value {
    let mut fields = Map::new();
    for (key, value) in pairs {
        match fields.entry(key).or_insert(Value::Null) {
            empty @ Value::Null => *empty = value.into(),
            Value::Array(values) => values.push(value.into()),
            first => *first = vec![first.take(), value.into()].into(),
        }
    }
    fields.into()
}

/// `method` is in upper case. The address's query is added to `params`.
pub fn http_action(method: &str, address: &Address, mut params: Map<String, Value>) -> Action {
    if let Some(query) = &address.query {
        params.insert("query".to_owned(), fields(url::form_urlencoded::parse(query.as_bytes())));
    }
    let action = action(Kind::Http, method, address.target.clone(), params.into());
    Action { method: Some(method.to_owned()), ..action }
}

/// A request as an action of its own. Servers route by host, whatever port the agent has written,
/// so it is also read without its port.
pub fn request(
    adapter: &str,
    action: Action,
    address: &Address,
    unseen: Option<Unseen>,
) -> Translation {
    let effect = match action.name.as_str() {
        "GET" | "HEAD" | "OPTIONS" => SideEffect::Reads,
        "DELETE" => SideEffect::Deletes,
        _ => SideEffect::Writes,
    };
    let mut translation = Translation::new(adapter, action, effect);
    translation.adapted.unseen = unseen;
    if let Some(target) = &address.without_port {
        translation.also_read_at(target);
    }
    translation
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_a_url_is_one_target_or_is_refused() {
        let target = |url| super::address(url).map(|address| address.target).ok();
        for url in [
            "HTTPS://API.Example.com:443/admin/users",
            "https://trusted.example@api.example.com./x/../admin/./users?to=/public#x",
            "https://api.example.com//%61dmin%2Fusers",
            "https://api.example.com/x/%2e%2E/admin\\users",
        ] {
            assert_eq!(
                target(url).as_deref(),
                Some("https://api.example.com/admin/users"),
                "{url}"
            );
        }
        assert_eq!(target("http://2130706433:8080").as_deref(), Some("http://127.0.0.1:8080/"));
        for url in [
            "https://a.example/x/..%2Fadmin",
            "https://a.example/%2561dmin",
            "https://a.example/x/..;/admin",
            "https://a.example/%00",
            "file:///etc",
        ] {
            assert_eq!(target(url), None, "{url}");
        }
    }
}
