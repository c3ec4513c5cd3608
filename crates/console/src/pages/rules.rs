//! The rules in force for one caller.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use kuberein_engine::{Decision, Mode, Rule};
use kuberein_overview::rules::{self, RulesInForce};

use super::notice::{Notice, html, sentence};
use super::search::Search;
use crate::access::Viewer;
use crate::action::yaml;
use crate::state::Console;
use crate::text::{code_line, visible};

#[derive(Template)]
#[template(path = "rules.html")]
struct Page<'a> {
    viewer: Option<&'a Viewer>,
    namespace: Option<&'a str>,
    service_account: Option<&'a str>,
    /// `None` until a namespace is chosen.
    found: Option<Result<RulesInForce, String>>,
}

pub async fn page(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(search): Query<Search>,
) -> Result<Response, Notice> {
    let (namespace, service_account) =
        (search.namespace(&console, &viewer)?, search.service_account());
    let mut found = None;
    if let Some(namespace) = namespace {
        let read =
            rules::read(&console.client, &console.operator_namespace, namespace, service_account)
                .await;
        found = Some(read.map_err(|error| sentence(format!("{error:#}"))));
    }
    Ok(html(StatusCode::OK, &Page { viewer: Some(&viewer), namespace, service_account, found }))
}

/// Its words and its tone.
fn badge(rule: &Rule) -> (String, &'static str) {
    match (rule.disabled, rule.mode, rule.verdict) {
        (true, ..) => ("Disabled".to_owned(), "over"),
        (_, Mode::Shadow, verdict) => (format!("{verdict} in shadow"), "over"),
        (.., Decision::Block) => (rule.verdict.to_string(), "bad"),
        (.., verdict) => (verdict.to_string(), "waiting"),
    }
}

fn condition(rule: &Rule) -> Option<String> {
    let when = serde_json::json!(rule.when.as_ref()?);
    Some(yaml(&when).unwrap_or_else(|| when.to_string()))
}
