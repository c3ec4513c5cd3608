//! What waits for the viewer, and what was decided lately.

use std::cmp::Reverse;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;
use kuberein_decision::approval::{ApproverVerdict, Phase, StoredApproval};
use kuberein_engine::text::{clip, listed};

use super::notice::html;
use super::stage::Stage;
use crate::access::Viewer;
use crate::state::Console;
use crate::text::{unescaped, visible};
use crate::times::{ago, distance};
use crate::waiting::Listed;

const MAX_WAITING: usize = 200;
const MAX_LATELY: usize = 30;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Page<'a> {
    viewer: Option<&'a Viewer>,
    lists: Lists<'a>,
}

/// The part that updates itself.
#[derive(Template)]
#[template(path = "approvals-live.html")]
struct Lists<'a> {
    viewer: &'a Viewer,
    problem: Option<&'a str>,
    mine: Vec<Arc<Listed>>,
    others: Vec<Arc<Listed>>,
    in_force: Vec<Arc<Listed>>,
    lately: Vec<Arc<Listed>>,
}

pub async fn page(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
) -> Response {
    html(
        StatusCode::OK,
        &Page { viewer: Some(&viewer), lists: Lists::read(&console, &viewer).await },
    )
}

pub async fn live(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
) -> Response {
    html(StatusCode::OK, &Lists::read(&console, &viewer).await)
}

/// On their own machine, a person's roles in Kubernetes say what they may see.
pub fn may_see(viewer: &Viewer, approval: &StoredApproval) -> bool {
    !viewer.is_signed_in || approval.asks(&viewer.person)
}

impl<'a> Lists<'a> {
    async fn read(console: &'a Console, viewer: &'a Viewer) -> Self {
        let (all, now) = (console.requests.all().await, Timestamp::now());
        let problem = all.as_ref().err().copied();
        let seen = all.into_iter().flatten().filter(|it| may_see(viewer, &it.approval));
        let (mut open, mut closed): (Vec<_>, Vec<_>) =
            seen.partition(|it| it.approval.is_open(now));
        open.sort_by_cached_key(|it| (it.approval.status.until, it.approval.uid.clone()));
        closed.sort_by_cached_key(|it| (Reverse(ended(&it.approval)), it.approval.uid.clone()));
        let (in_force, mut lately): (_, Vec<_>) =
            closed.into_iter().partition(|it| Stage::of(&it.approval).is_in_force);
        lately.truncate(MAX_LATELY);
        let (mine, others) = open.into_iter().partition(|it| {
            it.approval.entries_to_answer(&viewer.person, ApproverVerdict::Approve, now).is_ok()
        });
        Self { viewer, problem, mine, others, in_force, lately }
    }

    fn title(&self) -> String {
        match self.mine.len() {
            0 => "Approvals".to_owned(),
            count => format!("({count}) Approvals"),
        }
    }
}

/// The webhook may not have moved its status on yet.
fn ended(StoredApproval { status, .. }: &StoredApproval) -> Timestamp {
    if status.phase == Phase::Pending { status.until.min(Timestamp::now()) } else { status.since }
}

fn short(stored: &str) -> String {
    clip(&unescaped(stored), 160).into_owned()
}
