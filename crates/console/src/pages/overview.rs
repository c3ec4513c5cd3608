//! The state of the layers, and what agents have been doing.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use kuberein_cluster::reason;
use kuberein_engine::text::counted;
use kuberein_overview::layers::{self, Layer, Overview, Source};
use kuberein_overview::usage::{self, Budget, Limits};
use kuberein_overview::verdicts::{self, Verdicts};

use super::notice::{Notice, html, sentence};
use super::search::Search;
use crate::access::Viewer;
use crate::state::Console;
use crate::text::visible;
use crate::times::ago;

/// In each section. A namespace's own page has the rest.
const MAX_SHOWN: usize = 50;

#[derive(Template)]
#[template(path = "overview.html")]
struct Page<'a> {
    viewer: Option<&'a Viewer>,
    base: &'a str,
    namespace: Option<&'a str>,
    overview: Overview,
    budgets: Result<Vec<Budget>, String>,
    limits: Result<Vec<Limits>, String>,
    verdicts: Result<Verdicts, String>,
}

pub async fn page(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(search): Query<Search>,
) -> Result<Response, Notice> {
    let (client, namespace) = (&console.client, search.namespace(&console, &viewer)?);
    let (overview, budgets, limits, verdicts) = tokio::join!(
        layers::read(client, &console.operator_namespace, namespace),
        usage::budgets(client, namespace),
        usage::limits(client, namespace),
        verdicts::read(client, namespace),
    );
    let mut overview = overview.map_err(|error| {
        Notice::new(StatusCode::BAD_GATEWAY, "The overview can't be read", sentence(error))
            .to(&viewer)
    })?;
    // What needs a look comes first, so that it is never among what is left out.
    overview.layers.sort_by_key(|it| (it.scope.namespace().is_some(), !needs_a_look(it)));
    overview.others.sort_by_key(|it| tone(it) == "good");
    overview.stops.sort_by_key(|it| !it.is_in_force);
    let why = |error| sentence(reason(&error));
    let page = Page {
        viewer: Some(&viewer),
        base: &viewer.base,
        namespace,
        overview,
        budgets: budgets.map_err(why),
        limits: limits.map_err(why),
        verdicts: verdicts.map_err(why),
    };
    Ok(html(StatusCode::OK, &page))
}

impl Page<'_> {
    fn shown<'t, T>(&self, all: &'t [T]) -> &'t [T] {
        all.get(..MAX_SHOWN).filter(|_| self.namespace.is_none()).unwrap_or(all)
    }
}

fn needs_a_look(layer: &Layer) -> bool {
    layer.status.rollout.is_some() || layer.sources.iter().any(|it| tone(it) != "good")
}

fn tone(source: &Source) -> &'static str {
    let has_findings = source.status.as_ref().is_some_and(|it| !it.findings.is_empty());
    match source.is_ready {
        false if source.status.is_none() => "over",
        false => "bad",
        true if has_findings || source.is_dormant() => "waiting",
        true => "good",
    }
}

fn tone_of_event(reason: &str) -> &'static str {
    match reason {
        kuberein_cluster::event::ALLOWED | "Resumed" => "good",
        "Blocked" | "Stopped" => "bad",
        _ => "waiting",
    }
}

fn rule_count(layer: &Layer) -> String {
    counted(layer.status.rules.unwrap_or(0) as usize, "rule")
}
