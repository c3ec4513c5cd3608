//! Getting a ruling on a tool call, for `kuberein proxy` and `kuberein hook`.
//!
//! A [`Decider`] runs the pipeline in this process, or asks a webhook. Whatever goes wrong is a refusal.

mod local;
mod remote;
mod usage;

use std::pin::pin;
use std::time::Duration;

use kuberein_adapters::tool_call::{Question, Ruling, ToolList};

pub use local::{Local, LocalOptions};
pub use remote::Remote;
pub use usage::{Usage, UsageFile};

pub enum Decider {
    Local(Box<Local>),
    Remote(Box<Remote>),
}

impl Decider {
    pub async fn rule(&self, question: &Question) -> Ruling {
        let ruling = match self {
            Self::Local(local) => local.rule(question).await,
            Self::Remote(remote) => remote.rule(question).await,
        };
        ruling.unwrap_or_else(|why| Ruling::of_failure(&why, question.result.is_some()))
    }

    /// As `rule`, but it waits for an approval until `patience` is over or `enough` is done.
    pub async fn rule_once_approved(
        &self,
        question: &Question,
        patience: Duration,
        enough: impl Future<Output = ()>,
    ) -> Ruling {
        let (deadline, mut enough) = (tokio::time::Instant::now() + patience, pin!(enough));
        loop {
            let ruling = self.rule(question).await;
            let (Self::Remote(remote), Ruling::Refuse { approval: Some(name), .. }) =
                (self, &ruling)
            else {
                return ruling;
            };
            tokio::select! {
                biased;
                () = &mut enough => return ruling,
                () = tokio::time::sleep_until(deadline) => return ruling,
                () = remote.wait_for(name) => {}
            }
        }
    }

    /// For each tool, whether it is blocked whatever its arguments.
    pub async fn always_blocked(
        &self,
        server: &str,
        tools: &[String],
    ) -> Result<Vec<bool>, String> {
        let mut blocked = Vec::new();
        for part in tools.chunks(ToolList::MAX_TOOLS) {
            let list = ToolList { server: server.to_owned(), tools: part.to_vec() };
            blocked.extend(match self {
                Self::Local(local) => local.always_blocked(&list).await?,
                Self::Remote(remote) => remote.always_blocked(&list).await?,
            });
        }
        Ok(blocked)
    }

    /// Ends the record, if one is kept.
    pub async fn finish(&self) {
        if let Self::Local(local) = self {
            local.finish().await;
        }
    }
}
