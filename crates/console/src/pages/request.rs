//! One request, and deciding it.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use jiff::Timestamp;
use kuberein_cluster::{approvals, reason};
use kuberein_decision::approval::{
    ApproverDecision, ApproverVerdict, CannotDecide, RequiredDecision, StoredApproval,
};
use kuberein_engine::text::{counted, listed};
use serde::Deserialize;

use super::approvals::may_see;
use super::notice::{Notice, html, sentence};
use super::stage::Stage;
use crate::access::Viewer;
use crate::action::{Parameters, cautions, heading};
use crate::state::Console;
use crate::text::{code_line, prose, unescaped, visible};
use crate::times::{distance, length};

const MAX_REASON_CHARS: usize = 1000;
const WINDOW_MINUTES: [u64; 6] = [5, 15, 60, 4 * 60, 8 * 60, 24 * 60];

#[derive(Template)]
#[template(path = "request.html")]
struct Page<'a> {
    viewer: Option<&'a Viewer>,
    approval: &'a StoredApproval,
    parameters: Parameters,
    progress: Progress<'a>,
    /// Why the decision that was just sent does not count.
    refusal: Option<String>,
}

/// The parts that update themselves.
#[derive(Template)]
#[template(path = "request-live.html", blocks = ["stage", "decision"])]
struct Progress<'a> {
    viewer: &'a Viewer,
    approval: &'a StoredApproval,
    stage: Stage,
}

#[derive(Deserialize)]
pub struct DecisionForm {
    #[serde(default)]
    form_token: String,
    /// Of the request that was shown. Another can take its name, but never its uid.
    uid: String,
    verdict: ApproverVerdict,
    #[serde(default)]
    window: String,
    #[serde(default)]
    reason: String,
}

type Name = Path<(String, String)>;

pub async fn page(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    name: Name,
) -> Result<Response, Notice> {
    Ok(show(&viewer, &find(&console, &viewer, name).await?, None))
}

pub async fn live(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    name: Name,
) -> Result<Response, Notice> {
    Ok(html(StatusCode::OK, &Progress::new(&viewer, &find(&console, &viewer, name).await?)))
}

pub async fn decide(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    name: Name,
    headers: HeaderMap,
    Form(form): Form<DecisionForm>,
) -> Result<Response, Notice> {
    if !viewer.has_sent(&form.form_token, &headers) {
        return Err(Notice::forged(&viewer));
    }
    let approval = find(&console, &viewer, name).await?;
    let refuse = |status, why| Ok(show(&viewer, &approval, Some((status, why))));
    if form.uid != approval.uid {
        return refuse(
            StatusCode::CONFLICT,
            "This is not the request that you were shown. Read it first.".into(),
        );
    }
    let decision = match form.into_decision(&viewer, &approval) {
        Ok(decision) => decision,
        Err(why) => return refuse(StatusCode::BAD_REQUEST, why.into()),
    };
    if let Err(error) =
        approvals::decide(&console.client, approval.clone(), &viewer.person, &decision).await
    {
        return match error.downcast_ref() {
            Some(CannotDecide::Over { state, .. }) => {
                refuse(StatusCode::CONFLICT, format!("This request is already {state}."))
            }
            _ => refuse(StatusCode::FORBIDDEN, sentence(error)),
        };
    }
    let StoredApproval { namespace, name, .. } = &approval;
    tracing::info!(namespace, name, by = ?decision.by, verdict = ?decision.verdict, "decided");
    Ok(Redirect::to(&format!("{}{}", viewer.base, approval.page())).into_response())
}

/// One that the viewer may not see is answered just as one that does not exist.
async fn find(
    console: &Console,
    viewer: &Viewer,
    Path((namespace, name)): Name,
) -> Result<StoredApproval, Notice> {
    let mut found = None;
    if console.shows(&namespace) && kuberein_overview::is_name(&name) {
        found = approvals::get(&console.client, &namespace, &name).await.map_err(|error| {
            Notice::new(
                StatusCode::BAD_GATEWAY,
                "The request can't be read",
                sentence(reason(&error)),
            )
            .to(viewer)
        })?;
    }
    found.filter(|it| may_see(viewer, it)).ok_or_else(|| {
        let text = format!(
            "Either it is not for you to decide, or it ended over an hour ago and is gone. {}",
            viewer.person
        );
        Notice::new(StatusCode::NOT_FOUND, "No such request", text).to(viewer)
    })
}

fn show(
    viewer: &Viewer,
    approval: &StoredApproval,
    refusal: Option<(StatusCode, String)>,
) -> Response {
    let (status, refusal) = refusal.unzip();
    let (parameters, progress) =
        (Parameters::of(&approval.request.action), Progress::new(viewer, approval));
    html(
        status.unwrap_or(StatusCode::OK),
        &Page { viewer: Some(viewer), approval, parameters, progress, refusal },
    )
}

impl DecisionForm {
    fn into_decision(
        self,
        viewer: &Viewer,
        approval: &StoredApproval,
    ) -> Result<ApproverDecision, &'static str> {
        let reason = Some(self.reason.split_whitespace().collect::<Vec<_>>().join(" "))
            .filter(|it| !it.is_empty());
        if self.verdict == ApproverVerdict::Deny && reason.is_none() {
            return Err("Give a reason, so that the agent knows what to do instead.");
        }
        if reason.as_ref().is_some_and(|it| it.chars().count() > MAX_REASON_CHARS) {
            return Err("A reason may have 1,000 characters at most.");
        }
        let window = Some(self.window)
            .filter(|it| !it.is_empty() && self.verdict == ApproverVerdict::Approve);
        let allowed = |text| {
            let window = kuberein_engine::Duration::try_from(text).ok();
            window
                .filter(|it| it.length <= approval.request.window_max())
                .ok_or("The rules do not allow that window.")
        };
        Ok(ApproverDecision {
            verdict: self.verdict,
            by: viewer.person.name.clone(),
            reason,
            window: window.map(allowed).transpose()?,
            groups: viewer.is_signed_in.then(Vec::new),
        })
    }
}

impl<'a> Progress<'a> {
    fn new(viewer: &'a Viewer, approval: &'a StoredApproval) -> Self {
        Self { viewer, approval, stage: Stage::of(approval) }
    }

    fn objection(&self, verdict: ApproverVerdict) -> Option<CannotDecide> {
        self.approval.entries_to_answer(&self.viewer.person, verdict, Timestamp::now()).err()
    }

    fn may_deny(&self) -> bool {
        self.objection(ApproverVerdict::Deny).is_none()
    }

    fn why_not_approve(&self) -> Option<String> {
        let has_decided =
            self.approval.decisions.values().any(|it| it.by == self.viewer.person.name);
        self.objection(ApproverVerdict::Approve).map(|objection| match objection {
            _ if has_decided => "You have approved. It now waits for somebody else.".to_owned(),
            CannotDecide::NotAsked { .. } => "It is not waiting for you.".to_owned(),
            other => sentence(other),
        })
    }

    fn windows(&self) -> Vec<Duration> {
        // The shortest window counts, so a longer one than has been granted would only mislead.
        let granted = self
            .approval
            .decisions
            .values()
            .map(|it| it.window.as_ref().map(|it| it.length).unwrap_or_default());
        let most = granted.fold(self.approval.request.window_max(), Duration::min);
        let shorter = WINDOW_MINUTES
            .map(|it| Duration::from_secs(it * 60))
            .into_iter()
            .filter(|it| *it < most);
        shorter.chain([most]).filter(|it| !it.is_zero()).collect()
    }

    /// Who can still be asked, and when.
    fn escalation(&self, ask: &RequiredDecision) -> Option<String> {
        let is_due = self.stage.is_open && !self.approval.status.escalated.contains(&ask.name);
        let time = ask.escalate_at.filter(|_| is_due && !ask.escalate_to.is_empty())?;
        Some(format!("In {}, also {}.", distance(&time), listed(&ask.escalate_to)))
    }
}

/// As a policy would write it.
fn written(window: &Duration) -> String {
    match window.as_secs() {
        seconds if seconds % 3600 == 0 => format!("{}h", seconds / 3600),
        seconds if seconds % 60 == 0 => format!("{}m", seconds / 60),
        seconds => format!("{seconds}s"),
    }
}

fn line_count(text: &str) -> String {
    match text.split('\n').count() {
        1 => String::new(),
        count => counted(count, "line"),
    }
}
