//! What every page shares.

use kube::Client;

use crate::access::Access;
use crate::waiting::Requests;

pub struct Console {
    pub client: Client,
    pub operator_namespace: String,
    /// The only one that is shown.
    pub namespace: Option<String>,
    pub access: Access,
    pub requests: Requests,
}

impl Console {
    /// Never returns.
    pub async fn follow(&self) {
        let key = async {
            if let Access::Shared(shared) = &self.access {
                shared.sessions.follow_key(&self.client, &self.operator_namespace).await;
            }
        };
        tokio::join!(self.requests.follow(), key, std::future::pending::<()>());
    }

    pub fn readiness(&self) -> Result<(), String> {
        match &self.access {
            Access::Shared(shared) if !shared.sessions.has_key() => {
                Err("the key for sessions has not been read yet".to_owned())
            }
            _ => self.requests.readiness(),
        }
    }

    /// Whether a name from a link or a form is that of a namespace which may be shown.
    pub fn shows(&self, namespace: &str) -> bool {
        kuberein_overview::is_name(namespace)
            && self.namespace.as_deref().is_none_or(|it| it == namespace)
    }
}
