//! What all the calls through one proxy share.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use kuberein_adapters::mcp::{self, Id, REFUSED};
use kuberein_adapters::tool_call::{Permission, ToolCall};
use kuberein_decider::Decider;
use kuberein_engine::json::sha256_hex;
use moka::sync::Cache;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::pins::Pins;

/// How long a person has to answer a server's question.
const ROUND_LASTS: Duration = Duration::from_secs(10 * 60);
/// The calls that are remembered for a later round, a task or a resumed stream, by their size.
pub(crate) const REMEMBERED_BYTES: u64 = 64 << 20;

/// The tool that rules see for a task that was not begun here, and for a list of tasks.
pub(crate) const UNKNOWN_TASK: &str = "tasks/get";

pub struct Proxy {
    /// What rules know the server by.
    pub(crate) name: String,
    pub(crate) decider: Arc<Decider>,
    pub(crate) workspace: Option<String>,
    pub(crate) pins: Option<Pins>,
    /// The calls whose server has asked for input, by `Admitted::round_key`. Each may come again once.
    pub(crate) rounds: Cache<String, Arc<Admitted>>,
    /// The calls that the server has made tasks of, by the task's id.
    pub(crate) tasks: Cache<String, Arc<Admitted>>,
    /// Ends every wait for an approval.
    pub(crate) closing: CancellationToken,
    /// The requests that have not been passed on yet, by session and id.
    undecided: Mutex<HashMap<(String, String), Weak<CancellationToken>>>,
}

/// A call that has been let through.
#[derive(Clone)]
pub(crate) struct Admitted {
    /// With the arguments that the client sent.
    pub call: Arc<ToolCall>,
    pub permission: Permission,
    pub takes_tool_result: bool,
    /// The length of its message.
    pub bytes: usize,
}

impl Proxy {
    pub fn new(
        name: String,
        decider: Arc<Decider>,
        workspace: Option<String>,
        pins: Option<Pins>,
    ) -> Self {
        let calls = || {
            Cache::builder()
                .max_capacity(REMEMBERED_BYTES)
                .weigher(|_, it: &Arc<Admitted>| it.weight())
        };
        let (rounds, tasks) = (calls().time_to_live(ROUND_LASTS).build(), calls().build());
        let (closing, undecided) = Default::default();
        Self { name, decider, workspace, pins, rounds, tasks, closing, undecided }
    }

    /// A token that is cancelled if the client cancels this request while the token is held.
    pub(crate) fn cancellation(&self, session: &str, id: &Id) -> Arc<CancellationToken> {
        let (token, mut undecided) = (Arc::<CancellationToken>::default(), self.undecided.lock());
        undecided.retain(|_, it| it.strong_count() > 0);
        undecided.insert((session.to_owned(), id.key.clone()), Arc::downgrade(&token));
        token
    }

    pub(crate) fn cancel(&self, session: &str, id: &Id) {
        let token = self.undecided.lock().remove(&(session.to_owned(), id.key.clone()));
        if let Some(token) = token.and_then(|it| it.upgrade()) {
            token.cancel();
        }
    }
}

impl Admitted {
    pub fn round_key(call: &ToolCall, request_state: &Value) -> String {
        sha256_hex(&json!([call.tool, call.input, request_state]).to_string())
    }

    pub fn weight(&self) -> u32 {
        u32::try_from(self.bytes + 1024).unwrap_or(u32::MAX)
    }
}

/// In the form that the client expects for this request.
pub(crate) fn refusal(id: &Id, takes_tool_result: bool, reason: &str) -> String {
    if takes_tool_result { mcp::refusal(id, reason) } else { mcp::error(Some(id), REFUSED, reason) }
}
