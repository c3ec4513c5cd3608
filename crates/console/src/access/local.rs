//! A console on a person's own machine, for whoever has its link.
//!
//! The token is the first part of every path. A cookie would go to every other port on loopback
//! too, such as a server that an agent has started.

use axum::extract::Request;
use kuberein_cluster::approvals::User;
use kuberein_cluster::secrets::random_text;

use super::person::{Person, Viewer, is_same_secret};

pub struct Local(Viewer);

impl Local {
    pub fn new(user: &User) -> Self {
        Self(Viewer {
            person: Person::new(&user.name, &user.groups),
            form_token: random_text(),
            base: format!("/{}", uuid::Uuid::new_v4().simple()),
            sees_overview: true,
            is_signed_in: false,
        })
    }

    pub fn base(&self) -> &str {
        &self.0.base
    }

    /// Takes the token out of the request's path.
    pub fn admit(&self, request: &mut Request) -> Option<Viewer> {
        let (base, rest) =
            request.uri().path_and_query()?.as_str().split_at_checked(self.base().len())?;
        let rest = is_same_secret(base, self.base()).then_some(rest)?;
        *request.uri_mut() = format!("/{}", rest.trim_start_matches('/')).parse().ok()?;
        Some(self.0.clone())
    }
}
