//! Which of the server's tools the client is shown, and which it may call.

use std::time::Duration;

use kuberein_adapters::mcp::{Id, Message, Object};
use kuberein_adapters::tool_call::{READ_RESOURCE, ToolCall, parse_result};
use kuberein_engine::text::{clip, listed, printable};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::pending::Expected;
use crate::pins::{Definition, Pins};
use crate::proxy::Proxy;

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

/// The server, for a question of the proxy's own.
pub trait Server: Sync {
    /// Its answer must go to what is `expected`.
    fn send(&self, id: &Id, request: String, expected: Expected)
    -> impl Future<Output = ()> + Send;
}

impl Proxy {
    /// The answer to `tools/list`, without the tools that no call could use.
    pub(crate) async fn filter_tools(&self, message: &Message) -> Result<String, String> {
        let envelope = message.object()?;
        let Some(result) = envelope.get("result") else { return Ok(message.text.clone()) };
        let Page { result, texts, definitions } = Page::read(result)?;
        let names: Vec<_> = definitions.iter().map(|it| it.name.clone()).collect();
        // Each call is decided anyway, and a client may never ask for the list again.
        let blocked = self.decider.always_blocked(&self.name, &names).await;
        let blocked = blocked
            .inspect_err(|why| tracing::warn!("listing every tool, because {why}"))
            .unwrap_or_default();
        let is_last_page = result.string("nextCursor").is_none_or(|it| it.is_empty());
        let changed = self.pins.as_ref().map(|it| it.see(definitions, is_last_page)).transpose()?;
        let is_hidden = |at: &usize| {
            blocked.get(*at) == Some(&true)
                || changed.as_ref().is_some_and(|it| it.get(*at) == Some(&true))
        };
        let (hidden, shown): (Vec<_>, Vec<_>) = (0..texts.len()).partition(is_hidden);
        if hidden.is_empty() {
            return Ok(message.text.clone());
        }
        tracing::info!(
            "hiding the tools {}",
            printable(&listed(hidden.iter().filter_map(|at| names.get(*at))))
        );
        let tools: Vec<_> = shown.iter().filter_map(|at| texts.get(*at).copied()).collect();
        let result = result
            .with(&[("tools", &format!("[{}]", tools.join(","))), ("cacheScope", r#""private""#)]);
        Ok(envelope.with(&[("result", &result)]))
    }

    /// The error is the refusal.
    pub(crate) async fn check_pin(
        &self,
        message: &Message,
        call: &ToolCall,
        server: &impl Server,
    ) -> Result<(), String> {
        let is_tool = message.method.as_deref() != Some(READ_RESOURCE);
        let Some(pins) = self.pins.as_ref().filter(|_| is_tool) else { return Ok(()) };
        let refusal = |why: &str| {
            format!(
                "Kuberein blocked the tool {}, because {why}.",
                printable(&clip(&call.tool, 200))
            )
        };
        // A client may have kept its list from before the server changed, or from an earlier proxy.
        if !pins.has_seen_lately(&call.tool) {
            let listing = tokio::time::timeout(LISTING_TIMEOUT, list(pins, message, server)).await;
            let listing =
                listing.unwrap_or_else(|_| Err("the server did not answer in time".to_owned()));
            listing
                .map_err(|why| refusal(&format!("its definition could not be checked: {why}")))?;
        }
        pins.check(&call.tool).map_err(|why| refusal(&why))
    }
}

struct Page<'a> {
    result: Object<'a>,
    texts: Vec<&'a str>,
    definitions: Vec<Definition>,
}

impl<'a> Page<'a> {
    fn read(result: &'a str) -> Result<Self, String> {
        let result = Object::parse(result, &["tools", "nextCursor"])?;
        let tools: Vec<&RawValue> = serde_json::from_str(result.get("tools").unwrap_or("[]"))
            .map_err(|_| "its tools are not a list")?;
        let texts: Vec<_> = tools.into_iter().map(RawValue::get).collect();
        let definition = |text: &&str| {
            let name = Object::parse(text, &["name"])?.string("name").unwrap_or_default();
            Ok(Definition { name, whole: parse_result(text) })
        };
        let definitions = texts.iter().map(definition).collect::<Result<_, &str>>()?;
        Ok(Self { result, texts, definitions })
    }
}

/// Asks for every page, in the revision of the protocol that `call` is in.
async fn list(pins: &Pins, call: &Message, server: &impl Server) -> Result<(), String> {
    let meta = call.params().and_then(|it| serde_json::from_str::<Value>(it.get("_meta")?).ok());
    let mut params = serde_json::Map::new();
    if let Some(Value::Object(mut meta)) = meta {
        meta.retain(|key, _| {
            key.starts_with("io.modelcontextprotocol/") && !key.ends_with("related-task")
        });
        params.insert("_meta".to_owned(), meta.into());
    }
    loop {
        let name = format!("kuberein-{}", uuid::Uuid::new_v4());
        let request =
            json!({"jsonrpc": "2.0", "id": name, "method": "tools/list", "params": params});
        let (sender, mut answers) = mpsc::channel(1);
        server.send(&Id::of_string(&name), request.to_string(), Expected::Own(sender)).await;
        let answer = answers.recv().await.ok_or("the server gave no list")?;
        let page = Page::read(
            Object::parse(&answer, &[])?
                .get("result")
                .ok_or("the server answered with an error")?,
        )?;
        let cursor = page.result.string("nextCursor").filter(|it| !it.is_empty());
        pins.see(page.definitions, cursor.is_none())?;
        let Some(cursor) = cursor else { return Ok(()) };
        params.insert("cursor".to_owned(), cursor.into());
    }
}
