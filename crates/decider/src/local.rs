//! Deciding in this process.

use std::sync::Arc;
use std::time::Instant;

use arc_swap::ArcSwap;
use kuberein_adapters::tool_call::{Question, Ruling, ToolList};
use kuberein_decision::{
    CallerContext, Decided, Detectors, Pipeline, Request, Services, Submission,
};
use kuberein_engine::Mode;
use kuberein_record::{RecordOptions, Recorder};

use crate::usage::Usage;

pub struct LocalOptions {
    pub mode: Mode,
    pub detectors: Arc<dyn Detectors>,
    pub record: Option<RecordOptions>,
    pub usage: Usage,
    pub human: String,
    /// The agent can ask its user about an action that needs approval.
    pub can_prompt: bool,
}

pub struct Local {
    pipeline: Pipeline,
    context: Arc<ArcSwap<CallerContext>>,
    recorder: Option<Arc<Recorder>>,
    human: String,
    can_prompt: bool,
}

impl Local {
    /// It must be made inside a runtime, which writes the record.
    pub fn new(context: CallerContext, options: LocalOptions) -> Self {
        let LocalOptions { mode, detectors, record, usage, human, can_prompt } = options;
        let recorder = record.map(|it| Arc::new(Recorder::new(it, mode)));
        if let Some(recorder) = recorder.clone() {
            context.policy.record_loads(&recorder);
            tokio::spawn(async move { recorder.run().await });
        }
        let context = Arc::new(ArcSwap::from_pointee(context));
        let services = Services {
            policies: context.clone(),
            detectors,
            approvals: None,
            budgets: usage.budgets,
            counts: usage.counts,
            histories: usage.history,
            recorder: recorder.clone(),
            observers: Vec::new(),
        };
        Self { pipeline: Pipeline::new(mode, services), context, recorder, human, can_prompt }
    }

    /// Takes up files that have changed.
    pub fn reload(&self, context: CallerContext) {
        context.replace(&self.context, self.recorder.as_deref());
    }

    pub(crate) async fn rule(&self, question: &Question) -> Result<Ruling, String> {
        let request = request(question.submissions(Some(&self.human), 0, self.can_prompt));
        let respond = |decided: &[Decided<'_>]| Ruling::of(question, decided);
        self.pipeline
            .decide(Request { is_dry_run: question.is_later_round, ..request }, respond)
            .await
            .map_err(|error| error.to_string())
    }

    pub(crate) async fn always_blocked(&self, list: &ToolList) -> Result<Vec<bool>, String> {
        let request = request(list.submissions(Some(&self.human)));
        self.pipeline.always_blocked(request).await.map_err(|error| error.to_string())
    }

    pub(crate) async fn finish(&self) {
        if let Some(recorder) = &self.recorder {
            recorder.finish().await;
        }
    }
}

fn request(actions: Vec<Submission>) -> Request {
    // There is one caller, so a costly decision need not make way for anybody.
    Request {
        account: None,
        may_attest: false,
        actions,
        is_dry_run: false,
        has_own_thread: true,
        started: Instant::now(),
    }
}
