//! The namespace and the account that a page is asked about.

use axum::http::StatusCode;
use kuberein_engine::text::quoted;
use serde::Deserialize;

use super::notice::Notice;
use crate::access::Viewer;
use crate::state::Console;

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    service_account: String,
}

impl Search {
    /// It also refuses a viewer who may see only their own requests.
    pub fn namespace<'a>(
        &'a self,
        console: &'a Console,
        viewer: &Viewer,
    ) -> Result<Option<&'a str>, Notice> {
        if !viewer.sees_overview {
            let text = "You are in none of the groups that may see this page.";
            return Err(Notice::new(StatusCode::FORBIDDEN, "Not for you", text).to(viewer));
        }
        match filled(&self.namespace) {
            Some(name) if !console.shows(name) => {
                let text = format!("{} is not a namespace that this console shows.", quoted(name));
                Err(Notice::new(StatusCode::NOT_FOUND, "No such namespace", text).to(viewer))
            }
            name => Ok(name.or(console.namespace.as_deref())),
        }
    }

    pub fn service_account(&self) -> Option<&str> {
        filled(&self.service_account)
    }
}

/// A phone's keyboard leaves a space after a word.
fn filled(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|it| !it.is_empty())
}
