//! Where artefacts may come from, and who must have signed them. Only the `--registries` file sets
//! this.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use kuberein_engine::text::quoted;
use kuberein_engine::{Code, json};
use kuberein_signing::PublicKey;
use serde::Deserialize;
use serde_json::Value;

use crate::repository::parse;
use crate::{Access, ArtefactError, Repository};

#[derive(Default)]
pub struct Registries(Vec<(Configured, Vec<PublicKey>)>);

#[derive(Deserialize)]
struct File {
    registries: Vec<Configured>,
}

#[derive(Deserialize)]
struct Configured {
    prefix: String,
    signers: Vec<String>,
    credential_file: Option<PathBuf>,
    ca: Option<String>,
    #[serde(default)]
    plain_http: bool,
}

impl Registries {
    pub fn new(configuration: Value) -> anyhow::Result<Self> {
        let File { registries } = json::decode(configuration)?;
        let with_keys = |registry: Configured| {
            let prefix = &registry.prefix;
            ensure!(
                !prefix.contains("://") && !prefix.contains('*'),
                "write the prefix {prefix} as a host and a path, with no scheme or `*`"
            );
            let keys = registry
                .signers
                .iter()
                .map(|pem| PublicKey::all_in(pem))
                .collect::<Option<Vec<_>>>();
            let keys = keys.filter(|keys| !keys.is_empty());
            let keys = keys.with_context(|| {
                format!("the signers of {prefix} must be ECDSA P-256 public keys in PEM")
            })?;
            Ok((registry, keys.concat()))
        };
        registries.into_iter().map(with_keys).collect::<anyhow::Result<_>>().map(Self)
    }

    /// The entry with the longest prefix that the reference is under.
    fn find(&self, reference: &str) -> Result<&(Configured, Vec<PublicKey>), ArtefactError> {
        let parsed = parse(reference)?;
        let name = format!("{}/{}/", parsed.registry(), parsed.repository());
        let covering = self
            .0
            .iter()
            .filter(|(it, _)| name.starts_with(&format!("{}/", it.prefix.trim_end_matches('/'))));
        let is_plain = !parsed.repository().split('/').any(|part| part.starts_with('.'));
        covering.max_by_key(|(it, _)| it.prefix.len()).filter(|_| is_plain).ok_or_else(|| {
            ArtefactError::new(
                Code::ArtefactNotAllowed,
                format!("{} is not in an allowed registry", quoted(reference)),
            )
        })
    }

    /// Whether the key with this id may sign what is at the reference.
    pub fn trusts(&self, reference: &str, signer: &str) -> bool {
        self.find(reference).is_ok_and(|(_, keys)| keys.iter().any(|key| key.id() == signer))
    }

    pub(super) async fn open(
        &self,
        reference: &str,
    ) -> Result<(Repository, &[PublicKey]), ArtefactError> {
        let (Configured { credential_file, ca, plain_http, .. }, signers) = self.find(reference)?;
        let mut access = Access { credential: None, ca: ca.clone(), plain_http: *plain_http };
        if let Some(path) = credential_file {
            // The file is read for every pull, so that a rotated Secret takes effect.
            let text = tokio::fs::read_to_string(path).await.unwrap_or_default();
            let unreadable = || {
                ArtefactError::new(
                    Code::ArtefactUnavailable,
                    "the registry's credential_file does not hold USER:PASSWORD",
                )
            };
            let (user, password) = text.trim().split_once(':').ok_or_else(unreadable)?;
            access.credential = Some((user.to_owned(), password.to_owned()));
        }
        Ok((Repository::new(reference, access)?, signers))
    }
}

#[cfg(test)]
mod tests {
    use kuberein_signing::PrivateKey;

    use super::*;

    #[test]
    fn a_prefix_covers_only_whole_path_segments_of_its_own_host() {
        let entry = serde_json::json!({"prefix": "r.example.com/policies", "signers": [PrivateKey::generate().public().pem()]});
        let registries = Registries::new(serde_json::json!({"registries": [entry]})).unwrap();
        for (reference, is_allowed) in [
            ("r.example.com/policies:1", true),
            ("oci://r.example.com/policies/a/b:1", true),
            ("r.example.com/policies-other:1", false),
            ("r.example.com/policies/../other:1", false),
            ("r.example.com.example.org/policies:1", false),
            ("r.example.com:444/policies:1", false),
        ] {
            assert_eq!(registries.find(reference).is_ok(), is_allowed, "{reference}");
        }
    }
}
