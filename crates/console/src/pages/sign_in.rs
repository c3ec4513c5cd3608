//! Sending a stranger to the provider, taking them back, and signing out.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use kuberein_engine::text::quoted;
use serde::Deserialize;

use super::notice::{Notice, sentence};
use crate::access::{Access, Shared, Viewer};
use crate::state::Console;

/// It is kept in a cookie meanwhile.
const MAX_NEXT_BYTES: usize = 500;

#[derive(Deserialize)]
pub struct Answer {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
pub struct SignOut {
    #[serde(default)]
    form_token: String,
}

/// The answer to any request that has no viewer.
pub async fn ask(access: &Access, request: Parts) -> Response {
    let Access::Shared(shared) = access else {
        return without_link().into_response();
    };
    let next =
        request.uri.path_and_query().map(|it| it.as_str()).filter(|it| it.len() <= MAX_NEXT_BYTES);
    let next = next.filter(|it| it.starts_with('/')).unwrap_or("/");
    // Only a page that a person is opening can go on to the provider.
    let is_opening = request.headers.get("sec-fetch-dest").is_none_or(|it| it == "document");
    if request.method != Method::GET || !is_opening || next.ends_with("/live") {
        let text = "Nothing was done, because you are not signed in or your session has ended.";
        let again = own_address(shared, if next.starts_with("/approvals/") { next } else { "/" });
        // A page that updates itself takes 401 as a reason to open itself again.
        let status = if shared.sessions.was_ended(&request.headers) {
            StatusCode::FORBIDDEN
        } else {
            StatusCode::UNAUTHORIZED
        };
        return Notice::new(status, "Sign in first", text)
            .with_link(again, "Sign in")
            .into_response();
    }
    let begin = async {
        let (url, attempt) = shared.provider.begin(shared.callback_url(), next.to_owned()).await?;
        Ok(redirect(url.as_str(), shared.sessions.remember(&attempt, &request.headers)?))
    };
    begin
        .await
        .unwrap_or_else(|error| failed(shared, StatusCode::BAD_GATEWAY, &error).into_response())
}

pub async fn callback(
    State(console): State<Arc<Console>>,
    Query(Answer { state, code, error }): Query<Answer>,
    headers: HeaderMap,
) -> Result<Response, Notice> {
    let Access::Shared(shared) = &console.access else { return Err(without_link()) };
    let Some((attempt, forget)) = shared.sessions.recall(&state, &headers) else {
        let text = "This sign-in took too long, was finished already, or began in another browser or at another address.";
        return Err(Notice::new(StatusCode::BAD_REQUEST, "Not signed in", text)
            .with_link(shared.url.as_str(), "Try again"));
    };
    let finish = async {
        let code = code.ok_or_else(|| {
            anyhow::anyhow!("the provider answered {}", quoted(&error.unwrap_or_default()))
        })?;
        let next = own_address(shared, &attempt.next);
        let user = shared.provider.finish(shared.callback_url(), attempt, code).await?;
        let session = shared.sessions.start(&user)?;
        tracing::info!(user = ?user.name, groups = ?user.groups, "signed in");
        Ok(redirect(&next, vec![forget, session]))
    };
    finish.await.map_err(|error| failed(shared, StatusCode::FORBIDDEN, &error))
}

pub async fn sign_out(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    headers: HeaderMap,
    Form(form): Form<SignOut>,
) -> Result<Response, Notice> {
    match &console.access {
        Access::Shared(shared) if viewer.has_sent(&form.form_token, &headers) => {
            let text = "You may still be signed in with your provider. On a shared computer, sign out there too.";
            let notice =
                Notice::new(StatusCode::OK, "Signed out", text).with_link("/", "Sign in again");
            Ok(([(SET_COOKIE, shared.sessions.end())], notice).into_response())
        }
        _ => Err(Notice::forged(&viewer)),
    }
}

/// With our own origin before it, a path such as `//other.example` can't lead anywhere else.
fn own_address(shared: &Shared, path: &str) -> String {
    format!("{}{path}", shared.url.origin().ascii_serialization())
}

fn redirect(address: &str, cookies: Vec<String>) -> Response {
    (AppendHeaders(cookies.into_iter().map(|it| (SET_COOKIE, it))), Redirect::to(address))
        .into_response()
}

/// The page has only the outermost cause, since anyone can ask for it.
fn failed(shared: &Shared, status: StatusCode, error: &anyhow::Error) -> Notice {
    tracing::warn!(error = ?format!("{error:#}"), "a sign-in failed");
    Notice::new(status, "Not signed in", sentence(error))
        .with_link(shared.url.as_str(), "Try again")
}

fn without_link() -> Notice {
    let text = "Open the whole link that this console printed when it started. Each start makes a new one.";
    Notice::new(StatusCode::UNAUTHORIZED, "This is not the console's link", text)
}
