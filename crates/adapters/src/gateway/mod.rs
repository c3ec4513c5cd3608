//! A request that a gateway asks about, in Envoy's ext_authz form or Traefik's forwardAuth one.

mod answer;
mod body;
mod head;
mod mcp;

use std::sync::Arc;

use http::request::Parts;
use kuberein_decision::{Binding, Repeat};
use kuberein_engine::{Action, Kind, MAX_BODY_BYTES, Unseen};
use serde_json::{Map, Value, json};

pub use answer::{allow, deny, own_token};
use body::{Body, FOR_UPLOADS};
use head::{Bodies, RequestLine, has_other_than, header};

use crate::headers::HUMAN_HEADER;
use crate::translation::{SideEffect, Translation, action};
use crate::web::{self, Address};

const MCP_ADAPTER: &str = "mcp-proxy/1";
const HTTP_ADAPTER: &str = "http-proxy/1";
/// Each call of a batch has its own copy of the URL and of the human, in memory and in the record.
const MAX_REPEATED_BYTES: usize = 64 << 10;

/// The paths that a gateway can call.
pub fn prefixes() -> [&'static str; 3] {
    head::PREFIXES.map(|(prefix, _)| prefix)
}

/// One action for each tool call, and one for whatever else there is; so never none.
/// `body` is `None` if it was too large to keep.
pub fn translate(head: &Parts, body: Option<&[u8]>) -> Vec<Translation> {
    let unreadable = |method: &str, target, why| {
        let action = action(Kind::Http, method, target, Value::Null);
        vec![Translation::unreadable(HTTP_ADAPTER, action, why)]
    };
    let line = match head::request_line(head) {
        Ok(line) => line,
        Err(why) => return unreadable(head.method.as_str(), String::new(), why),
    };
    match web::address(&line.url) {
        Ok(address) => actions(head, &line, &address, body)
            .unwrap_or_else(|why| unreadable(&line.method, address.target, why)),
        Err(why) => unreadable(&line.method, web::site(&line.url), why.to_owned()),
    }
}

fn actions(
    head: &Parts,
    line: &RequestLine,
    address: &Address,
    body: Option<&[u8]>,
) -> Result<Vec<Translation>, String> {
    head::refuse_disguises(head)?;
    let Body { content, form, unseen } = read_body(head, line, body)?;
    let (calls, has_more) = mcp::calls(&content)?;
    if !calls.is_empty() && line.method != "POST" {
        return Err("a tool call must be a POST".to_owned());
    }
    let human = head.headers.get(HUMAN_HEADER).map_or(0, |it| it.len());
    if calls.len().saturating_sub(1) * (line.url.len() + human) > MAX_REPEATED_BYTES {
        return Err("the URL or X-Kuberein-Human is too long for a batch of this size".to_owned());
    }
    let mut actions: Vec<_> = calls.into_iter().map(|call| tool_call(call, address)).collect();

    let round = mcp::round(&content);
    let parts = [("body", Some(content).filter(|it| !it.is_null())), ("form", form)];
    let params: Map<_, _> =
        parts.into_iter().filter_map(|(key, part)| Some((key.to_owned(), part?))).collect();
    let whole = web::http_action(&line.method, address, params);
    match actions.first_mut().filter(|_| !has_more) {
        // A server that does not speak MCP takes the calls for a plain request.
        Some(first) => also_read_as_http(first, whole, address),
        None => {
            let as_fields = form_as_body(&whole);
            let mut request = web::request(HTTP_ADAPTER, whole, address, unseen);
            if let Some(action) = as_fields {
                also_read_as_http(&mut request, action, address);
            }
            request.adapted.binding = Binding::Part(stable_part);
            request.adapted.repeat = round.map_or(Repeat::Never, Repeat::Round);
            match unseen {
                Some(Unseen::Body) => request.tag("http:unseen-body"),
                Some(_) => request.tag("http:opaque-body"),
                None => {}
            }
            actions.push(request);
        }
    }
    Ok(actions)
}

fn also_read_as_http(translation: &mut Translation, action: Action, address: &Address) {
    if let Some(target) = &address.without_port {
        let without_port = Action { target: target.clone(), ..action.clone() };
        translation.also_read_as(HTTP_ADAPTER, without_port, None);
    }
    translation.also_read_as(HTTP_ADAPTER, action, None);
}

/// Many servers give a handler the same fields whether they came as a form or as JSON.
fn form_as_body(request: &Action) -> Option<Action> {
    let form = request.params()?.get("form")?.clone();
    let mut action = request.clone();
    Arc::make_mut(action.params_redacted.as_mut()?)
        .as_object_mut()?
        .insert("body".to_owned(), form);
    Some(action)
}

fn read_body(head: &Parts, line: &RequestLine, body: Option<&[u8]>) -> Result<Body, String> {
    if line.bodies == Bodies::Withheld {
        let may_have_one = !matches!(line.method.as_str(), "GET" | "HEAD");
        return Ok(Body { unseen: may_have_one.then_some(Unseen::Body), ..Body::default() });
    }
    // Envoy does not always say so when it has cut a body exactly at its limit.
    let body = (body.filter(|body| body.len() < MAX_BODY_BYTES))
        .ok_or_else(|| format!("the body is 1 MiB or more; {FOR_UPLOADS}"))?;
    if has_other_than(head, "x-envoy-auth-partial-body", "false") {
        return Err(format!("the gateway passed on only part of the body; {FOR_UPLOADS}"));
    }
    if has_other_than(head, "content-encoding", "identity") {
        return Err(format!("the body is compressed; {FOR_UPLOADS}"));
    }
    let is_expected = matches!(line.method.as_str(), "POST" | "PUT" | "PATCH");
    if body.is_empty() && is_expected && line.bodies == Bodies::Unstated {
        return Err("the body is empty, or the gateway is not set to pass bodies on; one that is can use /v1/authz-with-body".to_owned());
    }
    body::read(body, header(head, "content-type")?.unwrap_or_default())
}

fn tool_call(
    mcp::Call { name, arguments, round }: mcp::Call<'_>,
    address: &Address,
) -> Translation {
    let action = action(Kind::McpTool, name, address.target.clone(), arguments.into());
    let mut call = Translation::new(MCP_ADAPTER, action, SideEffect::Writes);
    // The query is no part of a tool call, yet an approver must see it.
    if let Some(query) = &address.query {
        call.proposal.context.summary = format!("?{query}");
    }
    call.adapted.binding = Binding::Part(stable_part);
    call.adapted.repeat = round.map_or(Repeat::Never, Repeat::Round);
    if let Some(target) = &address.without_port {
        call.also_read_at(target);
    }
    call
}

/// The action, without what an MCP client makes afresh each time that it sends a message.
fn stable_part(action: &Action) -> Value {
    let mut stable = json!(action);
    if let Some(body) =
        stable.pointer_mut("/params_redacted/body").filter(|_| action.kind == Kind::Http)
    {
        mcp::remove_volatile(body);
    }
    stable
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_batch_may_not_multiply_a_long_url() {
        let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}"#;
        let batch = format!("[{}]", [call; 64].join(","));
        let actions = |path_bytes| {
            let request = http::Request::post(format!("/v1/authz/{}", "a".repeat(path_bytes)));
            let request = request.header("x-forwarded-proto", "https");
            let request =
                request.header("host", "a.example").header("content-type", "application/json");
            super::translate(&request.body(()).unwrap().into_parts().0, Some(batch.as_bytes()))
        };
        assert_eq!(actions(900).len(), 64);
        let refused = actions(2000).pop().unwrap().adapted.unreadable;
        assert!(refused.unwrap().contains("too long for a batch"));
    }
}
