//! Errors, as RFC 9457 describes them.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use kuberein_decision::{Error, cannot_judge};
use kuberein_engine::InvalidProposal;
use serde_json::json;

#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    /// For an adapter that must answer with a denial.
    pub fn as_refusal(&self) -> String {
        cannot_judge(&self.detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn too_many(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }
}

impl From<InvalidProposal> for Problem {
    fn from(refusal: InvalidProposal) -> Self {
        let status = match refusal {
            InvalidProposal::TooLarge | InvalidProposal::ResultTooLarge => {
                StatusCode::PAYLOAD_TOO_LARGE
            }
            InvalidProposal::Malformed(_) => StatusCode::BAD_REQUEST,
            InvalidProposal::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, refusal.to_string())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::TooMany(detail) => Self::too_many(detail),
            Error::Unavailable(detail) => Self::unavailable(detail),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, detail } = self;
        let body = json!({"type": "about:blank", "title": status.canonical_reason(), "status": status.as_u16(), "detail": detail});
        let mut response = (status, [(CONTENT_TYPE, "application/problem+json")], body.to_string())
            .into_response();
        response.headers_mut().extend(match status {
            StatusCode::UNAUTHORIZED => {
                Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((RETRY_AFTER, HeaderValue::from(1)))
            }
            _ => None,
        });
        response
    }
}
