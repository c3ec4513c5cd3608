//! Deciding what of a client's messages goes on to the server.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kuberein_adapters::mcp::{self, Call, Frame, INVALID_REQUEST, Id, Message, Request};
use kuberein_adapters::tool_call::{Permission, Question, Ruling, ToolCall};
use kuberein_engine::text::printable;
use tokio_util::sync::CancellationToken;

use crate::pending::{Expected, Pending};
use crate::proxy::{Admitted, Proxy, UNKNOWN_TASK, refusal};
use crate::tool_list::Server;

/// Clients give up on a call after a minute.
const APPROVAL_PATIENCE: Duration = Duration::from_secs(45);

/// What became of one message.
pub enum Disposition {
    Forward(Forward),
    /// The proxy's own answer, unless the client wants none.
    Answer(Option<String>),
}

pub struct Forward {
    pub text: String,
    pub id: Option<Id>,
    pub expected: Expected,
    cancellation: Option<Arc<CancellationToken>>,
}

/// Returns the messages for the server, each of which is then in `pending`, and the answers for the client.
pub fn dispatch(dispositions: Vec<Disposition>, pending: &Pending) -> (Vec<Forward>, Vec<String>) {
    let (mut forwards, mut answers) = (Vec::new(), Vec::new());
    for disposition in dispositions {
        match disposition {
            Disposition::Answer(answer) => answers.extend(answer),
            Disposition::Forward(it)
                if it.cancellation.as_ref().is_some_and(|it| it.is_cancelled()) => {}
            Disposition::Forward(it) => match &it.id {
                Some(id) if !pending.add(id, it.expected.clone()) => {
                    answers
                        .push(invalid(Some(id), "its id is that of a request which is still open"));
                }
                _ => forwards.push(it),
            },
        }
    }
    (forwards, answers)
}

pub fn invalid(id: Option<&Id>, why: &str) -> String {
    mcp::error(id, INVALID_REQUEST, &format!("Kuberein did not pass this message on: {why}."))
}

/// The answer to a frame that could not be read.
pub fn unreadable(bytes: &[u8], why: &str) -> String {
    let ids = mcp::ids_in(bytes);
    invalid(ids.first().filter(|_| ids.len() == 1), why)
}

impl Proxy {
    pub(crate) async fn admit(
        &self,
        frame: &Frame,
        session: &str,
        pending: &Pending,
        server: &impl Server,
    ) -> Vec<Disposition> {
        join_all(frame.messages.iter().map(|it| self.admit_one(it, session, pending, server))).await
    }

    async fn admit_one(
        &self,
        message: &Message,
        session: &str,
        pending: &Pending,
        server: &impl Server,
    ) -> Disposition {
        let id = message.awaited_id();
        let expected = match (Request::read(message, &self.name), id) {
            (Err(why), _) => return Disposition::Answer(Some(invalid(message.id.as_ref(), why))),
            (Ok(Request::Call(call)), Some(id)) => {
                let cancellation = self.cancellation(session, id);
                return self.admit_call(message, id, *call, cancellation, server).await;
            }
            (Ok(Request::ListTools), _) => Expected::Tools,
            (Ok(Request::Task { task_id }), _) => Expected::Result(self.call_of_task(&task_id)),
            (Ok(Request::Cancel(id)), _) => {
                self.cancel(session, &id);
                pending.cancel(&id);
                Expected::PassOn
            }
            _ => Expected::PassOn,
        };
        Disposition::Forward(Forward {
            text: message.text.clone(),
            id: id.cloned(),
            expected,
            cancellation: None,
        })
    }

    async fn admit_call(
        &self,
        message: &Message,
        id: &Id,
        Call { mut call, takes_tool_result, round }: Call,
        cancellation: Arc<CancellationToken>,
        server: &impl Server,
    ) -> Disposition {
        call.workspace.clone_from(&self.workspace);
        let call = Arc::new(call);
        let earlier =
            round.and_then(|state| self.rounds.remove(&Admitted::round_key(&call, &state)));
        let ruling = match self.check_pin(message, &call, server).await {
            Ok(()) => self.rule(&call, earlier, &cancellation).await,
            Err(reason) => Ruling::Refuse { reason, approval: None },
        };
        let permission = match ruling {
            Ruling::Permit(permission) => permission,
            Ruling::Refuse { reason, .. } => {
                tracing::info!(tool = %printable(&call.tool), "{reason}");
                let answer = refusal(id, takes_tool_result, &reason);
                return Disposition::Answer(Some(answer).filter(|_| !cancellation.is_cancelled()));
            }
        };
        let Some(text) = permission
            .masked
            .as_ref()
            .map_or(Some(message.text.clone()), |it| message.with_arguments(it))
        else {
            return Disposition::Answer(Some(invalid(
                Some(id),
                "its arguments could not be masked",
            )));
        };
        if let Some(notice) = &permission.notice {
            tracing::info!(tool = %printable(&call.tool), "{notice}");
        }
        let admitted = Admitted { call, permission, takes_tool_result, bytes: text.len() };
        let expected = Expected::Result(Arc::new(admitted));
        Disposition::Forward(Forward {
            text,
            id: Some(id.clone()),
            expected,
            cancellation: Some(cancellation),
        })
    }

    /// `earlier` is the round before this one, if the server has asked for input.
    async fn rule(
        &self,
        call: &Arc<ToolCall>,
        earlier: Option<Arc<Admitted>>,
        cancellation: &CancellationToken,
    ) -> Ruling {
        let question =
            |is_later_round| Question { call: Arc::clone(call), result: None, is_later_round };
        if let Some(earlier) = earlier {
            match self.decider.rule(&question(true)).await {
                // Nobody has approved what a new rule asks, so this is decided as a new call.
                Ruling::Permit(it) if !it.asked_by.is_subset(&earlier.permission.asked_by) => {}
                ruling => return ruling,
            }
        }
        let enough = async {
            self.closing.run_until_cancelled(cancellation.cancelled()).await;
        };
        self.decider.rule_once_approved(&question(false), APPROVAL_PATIENCE, enough).await
    }

    /// For a task that was not begun here, only the rules that name no tool can apply.
    pub(crate) fn call_of_task(&self, task_id: &str) -> Arc<Admitted> {
        let unknown = || Admitted {
            call: Arc::new(ToolCall {
                tool: UNKNOWN_TASK.to_owned(),
                server: Some(self.name.clone()),
                ..ToolCall::default()
            }),
            permission: Permission { checks_result: true, ..Permission::default() },
            takes_tool_result: false,
            bytes: 0,
        };
        self.tasks.get(task_id).unwrap_or_else(|| unknown().into())
    }
}
