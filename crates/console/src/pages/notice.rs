//! A page that only says why there is no other, and the way in which every page is sent.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};

use crate::access::Viewer;
use crate::text::visible;

#[derive(Template)]
#[template(path = "notice.html")]
pub struct Notice {
    status: StatusCode,
    title: &'static str,
    text: String,
    viewer: Option<Box<Viewer>>,
    /// An address, and its words.
    link: Option<(String, &'static str)>,
}

impl Notice {
    pub fn new(status: StatusCode, title: &'static str, text: impl Into<String>) -> Self {
        Self { status, title, text: text.into(), viewer: None, link: None }
    }

    pub fn forged(viewer: &Viewer) -> Self {
        let text =
            "This form is not from your present session. Go back, reload the page and try again.";
        Self::new(StatusCode::FORBIDDEN, "Nothing was done", text).to(viewer)
    }

    pub fn to(self, viewer: &Viewer) -> Self {
        Self { viewer: Some(viewer.clone().into()), ..self }
    }

    pub fn with_link(self, address: impl Into<String>, words: &'static str) -> Self {
        Self { link: Some((address.into(), words)), ..self }
    }
}

impl IntoResponse for Notice {
    fn into_response(self) -> Response {
        html(self.status, &self)
    }
}

pub fn html(status: StatusCode, page: &impl Template) -> Response {
    match page.render() {
        Ok(text) => (status, Html(text)).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// A message that was written for a terminal, as a sentence.
pub fn sentence(message: impl ToString) -> String {
    let message = message.to_string();
    // The API server begins with a resource's name.
    if message.split(' ').next().is_some_and(|it| it.contains('.')) {
        return message;
    }
    let mut letters = message.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
