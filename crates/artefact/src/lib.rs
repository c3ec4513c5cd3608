//! Libraries as OCI artefacts, signed as cosign signs them.
//!
//! Start at [`pull`], which fetches and verifies one, and at [`push`].

mod contents;
mod cosign;
mod registries;
mod repository;

use std::sync::Arc;

use kuberein_engine::detect::ExternalDetectors;
use kuberein_engine::{Code, Finding, Library, Place, Remote};
use kuberein_signing::PrivateKey;

pub use contents::Contents;
pub use cosign::read_key;
pub use registries::Registries;
pub use repository::{Access, Repository, registry_host};

/// Why an artefact can't be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ArtefactError {
    code: Code,
    message: String,
}

/// An artefact that has been fetched and verified.
#[derive(Clone)]
pub struct Pulled {
    /// The library and all that it imports.
    pub libraries: Vec<Arc<Library>>,
    /// The id of the trusted key that signed it.
    pub signer: String,
}

impl ArtefactError {
    fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    fn tampered(message: impl Into<String>) -> Self {
        Self::new(Code::ArtefactTampered, message)
    }

    /// Whether the artefact is known to be untrusted. False if it only could not be checked.
    pub fn is_trust_failure(&self) -> bool {
        matches!(
            self.code,
            Code::ArtefactNotAllowed | Code::ArtefactUnsigned | Code::ArtefactWrongSigner
        )
    }

    /// This error as a finding on the import at `index`.
    pub fn finding(&self, index: usize) -> Finding {
        let fix = match self.code {
            Code::ArtefactNotAllowed => "use a repository that the operator's --registries lists",
            Code::ArtefactUnsigned | Code::ArtefactWrongSigner => {
                "sign it with a key that the operator trusts"
            }
            Code::ArtefactTooNew => "upgrade Kuberein, or import an older version",
            Code::ArtefactTampered => "push it again with `kuberein push`, and check the digest",
            _ => "check the reference and the registry; it is tried again",
        };
        Finding::new(
            self.code,
            Place::default().key("imports").index(index).key("oci"),
            &self.message,
            fix,
        )
    }
}

/// Returns the manifest's digest. The tag moves last, so that it never points to something unsigned.
pub async fn push(
    repository: &Repository,
    contents: &Contents,
    key: &PrivateKey,
) -> Result<String, ArtefactError> {
    let manifest = repository.upload(contents::ARTEFACT_TYPE, contents.layers()).await?;
    let digest = repository::manifest_digest(&manifest);
    cosign::sign(repository, &digest, key).await?;
    repository.put(&manifest, repository.tag()).await.map(|()| digest)
}

/// Nothing of the artefact is read before its signature is verified.
pub async fn pull(
    registries: &Registries,
    remote: &Remote,
    detectors: &ExternalDetectors,
) -> Result<Pulled, ArtefactError> {
    let (repository, signers) = registries.open(&remote.reference).await?;
    let missing =
        || ArtefactError::new(Code::ArtefactUnavailable, "the registry has no such artefact");
    let (manifest, digest) = repository.manifest(None).await?.ok_or_else(missing)?;
    let signer = cosign::verify(&repository, &digest, signers).await?;
    let mut files = contents::Files::new();
    for layer in manifest.layers.iter().take(contents::MAX_FILES) {
        if let Some(title) = layer.annotations.as_ref().and_then(|all| all.get(repository::TITLE)) {
            files.insert(title.clone(), repository.blob(&layer.digest).await?);
        }
    }
    Ok(Pulled { libraries: contents::open(&files, &remote.digest, detectors)?, signer })
}
