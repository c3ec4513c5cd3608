//! The server's answer to one HTTP request, on its way to the client.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use kuberein_adapters::mcp::{self, Event, EventStream, Frame, MAX_MESSAGE_BYTES};
use moka::sync::Cache;

use super::upstream::remove_hop_headers;
use crate::pending::{Expected, Pending};
use crate::proxy::{Proxy, refusal};
use crate::requests::Forward;
use crate::responses::{Relayed, withhold};

/// Before 2026, an answer could come on a later GET. By session, and the key of the request's id.
pub type Resumable = Cache<(String, String), Expected>;

pub struct Exchange {
    pub proxy: Arc<Proxy>,
    pub resumable: Resumable,
    /// Empty if there is none.
    pub session: String,
    pub pending: Pending,
    /// The proxy's own, to the rest of a batch.
    pub answers: Vec<String>,
    pub is_batch: bool,
}

pub fn json_response(status: StatusCode, body: String) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}

impl Exchange {
    pub fn allow_resuming(&self, Forward { id, expected, .. }: &Forward) {
        if let Some(id) = id.as_ref().filter(|_| !self.session.is_empty()) {
            // A client that uses an id again must not lift the check on the first answer.
            let entry = self.resumable.entry((self.session.clone(), id.key.clone()));
            entry.or_insert_with_if(|| expected.clone(), |known| !known.must_be_read());
        }
    }

    /// For when the server can't be reached.
    pub fn fail(mut self, why: &str) -> Response {
        let reason = format!("Kuberein could not reach the MCP server: {why}.");
        tracing::warn!("{reason}");
        for (id, expected) in self.pending.ids().iter().filter_map(|id| self.pending.take(id)) {
            let takes_tool_result =
                matches!(expected, Expected::Result(it) if it.takes_tool_result);
            self.answers.push(refusal(&id, takes_tool_result, &reason));
        }
        // Some clients end their session at any other status than 200.
        match self.body(Vec::new()) {
            Some(body) => json_response(StatusCode::OK, body),
            None => json_response(StatusCode::BAD_GATEWAY, mcp::error(None, mcp::REFUSED, &reason)),
        }
    }

    pub async fn relay(self, mut response: reqwest::Response) -> Response {
        let (status, mut headers) = (response.status(), std::mem::take(response.headers_mut()));
        remove_hop_headers(&mut headers);
        let media_type =
            headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let is_stream = media_type.to_ascii_lowercase().starts_with("text/event-stream");
        if is_stream && headers.get(CONTENT_ENCODING).is_none_or(|it| it == "identity") {
            // A character set of the server's choosing could make the client read other text.
            headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("text/event-stream") });
            return (status, headers, self.stream(response)).into_response();
        }
        let mut body = Vec::new();
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) if body.len() + chunk.len() <= MAX_MESSAGE_BYTES => {
                    body.extend_from_slice(&chunk)
                }
                Ok(Some(_)) => return self.fail("its answer is larger than 64 MiB"),
                Ok(None) => return self.whole(status, headers, body).await,
                Err(error) => return self.fail(&kuberein_outbound::cause(error)),
            }
        }
    }

    async fn whole(
        mut self,
        mut status: StatusCode,
        mut headers: HeaderMap,
        body: Vec<u8>,
    ) -> Response {
        let mut texts = match self.relay_bytes(&body).await {
            Relayed::Unchanged if self.answers.is_empty() => {
                return (status, headers, Body::from(body)).into_response();
            }
            Relayed::Unchanged => Vec::new(),
            Relayed::Replaced(texts) => texts,
        };
        if texts.is_empty() && !body.is_empty() {
            texts = withhold(&[], "it answers another request", &self.pending);
        }
        if status == StatusCode::ACCEPTED && !self.answers.is_empty() {
            status = StatusCode::OK;
        }
        headers.remove(CONTENT_ENCODING);
        headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        (status, headers, Body::from(self.body(texts).unwrap_or_default())).into_response()
    }

    /// The proxy's own answers and these, as one body. A text may be a batch already.
    fn body(&mut self, mut texts: Vec<String>) -> Option<String> {
        texts.append(&mut self.answers);
        if !self.is_batch || texts.is_empty() {
            return texts.pop();
        }
        let items = |text: &String| {
            text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text).to_owned()
        };
        Some(format!("[{}]", texts.iter().map(items).collect::<Vec<_>>().join(",")))
    }

    fn stream(self, response: reqwest::Response) -> Body {
        let next = |state: Option<(Self, reqwest::Response, EventStream)>| async move {
            let (mut this, mut response, mut stream) = state?;
            let mut out = Vec::new();
            this.answers.drain(..).for_each(|it| Event::of(it).write(&mut out));
            if !out.is_empty() {
                return Some((Ok::<_, Infallible>(out), Some((this, response, stream))));
            }
            let (events, goes_on) =
                match this.next_chunk(&mut response).await.map(|it| stream.push(&it)) {
                    Some(Ok(events)) => (events, true),
                    Some(Err(why)) => {
                        withhold(&[], why, &this.pending)
                            .into_iter()
                            .for_each(|it| Event::of(it).write(&mut out));
                        (Vec::new(), false)
                    }
                    None => (stream.finish(), false),
                };
            for event in events {
                this.relay_event(event, &mut out).await;
            }
            Some((Ok(out), goes_on.then_some((this, response, stream))))
        };
        Body::from_stream(futures::stream::unfold(
            Some((self, response, EventStream::default())),
            next,
        ))
    }

    /// At shutdown a call under way may finish, but a stream that only listens would never end.
    async fn next_chunk(&self, response: &mut reqwest::Response) -> Option<axum::body::Bytes> {
        match self.pending.is_one_exchange {
            true => response.chunk().await.ok()?,
            false => self.proxy.closing.run_until_cancelled(response.chunk()).await?.ok()?,
        }
    }

    async fn relay_event(&self, mut event: Event, out: &mut Vec<u8>) {
        if event.is_endpoint {
            return tracing::warn!(
                "the server speaks the HTTP transport of 2024, and not streamable HTTP"
            );
        }
        let Relayed::Replaced(texts) =
            self.relay_bytes(event.data.as_deref().unwrap_or_default()).await
        else {
            return event.write(out);
        };
        let mut texts = texts.into_iter();
        event.data = texts.next().map(String::into_bytes);
        event.write(out);
        texts.for_each(|it| Event::of(it).write(out));
    }

    async fn relay_bytes(&self, bytes: &[u8]) -> Relayed {
        if self.session.is_empty() {
            return self.proxy.relay(bytes, &self.pending).await;
        }
        let key = |id: &mcp::Id| (self.session.clone(), id.key.clone());
        if !self.pending.is_one_exchange {
            let answers = |frame: Frame| {
                frame
                    .messages
                    .into_iter()
                    .filter(|it| it.has_result || it.has_error)
                    .filter_map(|it| it.id)
                    .collect()
            };
            for id in Frame::read(bytes).map_or_else(|_| mcp::ids_in(bytes), answers) {
                if let Some(expected) = self.resumable.get(&key(&id)) {
                    self.pending.add(&id, expected);
                }
            }
        }
        let open = self.pending.ids();
        let relayed = self.proxy.relay(bytes, &self.pending).await;
        let still_open = self.pending.ids();
        open.iter()
            .filter(|id| still_open.iter().all(|it| it.key != id.key))
            .for_each(|id| self.resumable.invalidate(&key(id)));
        relayed
    }
}
