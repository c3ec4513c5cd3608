//! Who is looking, and whether a form came from them.

mod claims;
mod local;
mod person;
mod provider;
mod sessions;

use axum::extract::Request;
use axum::http::HeaderMap;
use kuberein_decision::approval::Approver;
use url::Url;

pub use claims::Claims;
pub use local::Local;
pub use person::Viewer;
use person::is_same_secret;
pub use provider::Provider;
pub use sessions::Sessions;

/// Where the provider sends people back to.
pub const CALLBACK_PATH: &str = "/callback";

pub enum Access {
    Local(Local),
    Shared(Box<Shared>),
}

/// A console that signs people in.
pub struct Shared {
    pub url: Url,
    pub provider: Provider,
    pub sessions: Sessions,
    pub overview_groups: Vec<String>,
}

impl Access {
    /// Nothing but a session or the link's token counts, so an agent's own token gets it nowhere.
    pub fn admit(&self, request: &mut Request) -> Option<Viewer> {
        match self {
            Self::Local(local) => local.admit(request),
            Self::Shared(shared) => {
                let mut session = shared.sessions.open(request.headers())?;
                session.person.may_pose_as_group =
                    shared.provider.claims.lets_people_pose_as_groups();
                Some(Viewer {
                    sees_overview: shared
                        .overview_groups
                        .iter()
                        .any(|it| session.person.is_in_group(it)),
                    person: session.person,
                    form_token: session.form_token,
                    base: String::new(),
                    is_signed_in: true,
                })
            }
        }
    }
}

impl Shared {
    pub fn callback_url(&self) -> Url {
        let mut url = self.url.clone();
        url.set_path(CALLBACK_PATH);
        url
    }
}

impl Viewer {
    /// Whether a form was sent from one of this viewer's own pages.
    pub fn has_sent(&self, form_token: &str, headers: &HeaderMap) -> bool {
        let is_own_page = headers.get("sec-fetch-site").is_none_or(|it| it == "same-origin");
        is_own_page && is_same_secret(form_token, &self.form_token)
    }
}
