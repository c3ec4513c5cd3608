//! One repository in an OCI registry.

use std::time::Duration;

use futures::StreamExt;
use kuberein_engine::Code;
use kuberein_engine::text::{clip, quoted};
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{
    OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageIndex,
    OciImageManifest,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::ArtefactError;

pub const TITLE: &str = "org.opencontainers.image.title";
/// A larger library would not fit in a PolicyRevision.
const MAX_BLOB_BYTES: usize = 2 << 20;
const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Access {
    /// A user name and password.
    pub credential: Option<(String, String)>,
    /// The registry's CA, in PEM.
    pub ca: Option<String>,
    /// Use no TLS. A loopback registry with no CA uses none either.
    pub plain_http: bool,
}

pub struct Repository {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

pub struct OciLayer {
    pub media_type: &'static str,
    pub annotation: (&'static str, String),
    pub bytes: Vec<u8>,
}

pub fn parse(reference: &str) -> Result<Reference, ArtefactError> {
    reference.strip_prefix("oci://").unwrap_or(reference).parse().map_err(|_| {
        ArtefactError::new(
            Code::InvalidImport,
            format!(
                "{} is not a reference, such as registry.example.com/policies/baseline:1.0.0",
                quoted(reference)
            ),
        )
    })
}

/// The host that a reference's credential is kept under.
pub fn registry_host(reference: &str) -> Result<String, ArtefactError> {
    Ok(parse(reference)?.resolve_registry().to_owned())
}

impl Repository {
    pub fn new(reference: &str, access: Access) -> Result<Self, ArtefactError> {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the provider that kube uses"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let reference = parse(reference)?;
        let Access { credential, ca, plain_http } = access;
        let is_loopback =
            matches!(reference.registry().split(':').next(), Some("localhost" | "127.0.0.1"));
        let config = ClientConfig {
            protocol: if plain_http || is_loopback && ca.is_none() {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            tls_certs_only: ca
                .map(|pem| Certificate { encoding: CertificateEncoding::Pem, data: pem.into() })
                .into_iter()
                .collect(),
            use_monolithic_push: true,
            connect_timeout: Some(TIMEOUT),
            read_timeout: Some(TIMEOUT),
            ..ClientConfig::default()
        };
        let auth = credential.map_or(RegistryAuth::Anonymous, |(user, password)| {
            RegistryAuth::Basic(user, password)
        });
        Ok(Self { client: Client::try_from(config)?, reference, auth })
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.reference.registry(), self.reference.repository())
    }

    pub(super) fn tag(&self) -> &str {
        self.reference.tag().unwrap_or("latest")
    }

    fn at(&self, tag_or_digest: &str) -> Reference {
        let make =
            if tag_or_digest.contains(':') { Reference::with_digest } else { Reference::with_tag };
        make(
            self.reference.registry().to_owned(),
            self.reference.repository().to_owned(),
            tag_or_digest.to_owned(),
        )
    }

    /// Fetches a manifest. Its digest is computed here, because the registry is not trusted.
    pub(super) async fn manifest(
        &self,
        tag_or_digest: Option<&str>,
    ) -> Result<Option<(OciImageManifest, String)>, ArtefactError> {
        let reference = tag_or_digest
            .map_or_else(|| self.reference.clone(), |tag_or_digest| self.at(tag_or_digest));
        let accepted =
            [OCI_IMAGE_MEDIA_TYPE, "application/vnd.docker.distribution.manifest.v2+json"];
        self.document(&reference, &accepted).await
    }

    /// A manifest or an index, with its digest. `None` if it is absent, or is something else.
    async fn document<T: DeserializeOwned>(
        &self,
        reference: &Reference,
        accepted: &[&str],
    ) -> Result<Option<(T, String)>, ArtefactError> {
        let bytes = match self.client.pull_manifest_raw(reference, &self.auth, accepted).await {
            Err(error) if is_not_found(&error) => return Ok(None),
            pulled => pulled?.0,
        };
        let document = serde_json::from_slice(&bytes).ok();
        Ok(document.map(|document| (document, digest(&bytes))))
    }

    /// The digests of the manifests that are about this one.
    pub(super) async fn referrers(&self, digest: &str) -> Result<Vec<String>, ArtefactError> {
        let index: Option<OciImageIndex> =
            match self.client.pull_referrers(&self.at(digest), None).await {
                Ok(index) => Some(index),
                Err(error) if is_outage(&error) => return Err(error.into()),
                // A registry without the referrers API should say 404, but many say something else.
                // For those, signers keep the same list under a tag.
                Err(_) => {
                    let tag = self.at(&digest.replace(':', "-"));
                    self.document(&tag, &[OCI_IMAGE_INDEX_MEDIA_TYPE])
                        .await?
                        .map(|(index, _)| index)
                }
            };
        let entries = index.into_iter().flat_map(|index| index.manifests);
        Ok(entries.map(|entry| entry.digest).filter(|it| is_digest(it)).collect())
    }

    /// Fetches a blob by its digest alone, because a descriptor's `urls` could point to any host.
    pub(super) async fn blob(&self, wanted: &str) -> Result<Vec<u8>, ArtefactError> {
        let tampered =
            || ArtefactError::tampered("a file in the artefact does not match its digest");
        let mut chunks = self
            .client
            .pull_blob_stream(
                &self.reference,
                Some(wanted).filter(|it| is_digest(it)).ok_or_else(tampered)?,
            )
            .await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            let cut_short = |_| {
                ArtefactError::new(
                    Code::ArtefactUnavailable,
                    "a file in the artefact was cut short, or does not match its digest",
                )
            };
            bytes.extend_from_slice(&chunk.map_err(cut_short)?);
            if bytes.len() > MAX_BLOB_BYTES {
                return Err(ArtefactError::new(
                    Code::InvalidImport,
                    "a file in the artefact is larger than 2 MiB",
                ));
            }
        }
        if digest(&bytes) == wanted { Ok(bytes) } else { Err(tampered()) }
    }

    /// Uploads the layers, and returns the manifest that would name them.
    pub(super) async fn upload(
        &self,
        artefact_type: &str,
        layers: Vec<OciLayer>,
    ) -> Result<OciImageManifest, ArtefactError> {
        let manifest =
            self.upload_with("application/vnd.oci.empty.v1+json", b"{}".to_vec(), layers).await?;
        Ok(OciImageManifest { artifact_type: Some(artefact_type.to_owned()), ..manifest })
    }

    /// Uploads one layer as a container image, which is how cosign stores a signature.
    pub(super) async fn upload_image(
        &self,
        layer: OciLayer,
    ) -> Result<OciImageManifest, ArtefactError> {
        let config = json!({"architecture": "", "os": "", "config": {}, "rootfs": {"type": "layers", "diff_ids": [digest(&layer.bytes)]}});
        self.upload_with(
            "application/vnd.oci.image.config.v1+json",
            config.to_string().into(),
            vec![layer],
        )
        .await
    }

    async fn upload_with(
        &self,
        config_type: &str,
        config: Vec<u8>,
        layers: Vec<OciLayer>,
    ) -> Result<OciImageManifest, ArtefactError> {
        self.client.auth(&self.reference, &self.auth, RegistryOperation::Push).await?;
        let config = self.upload_blob(config_type, config).await?;
        let mut manifest = OciImageManifest {
            media_type: Some(OCI_IMAGE_MEDIA_TYPE.to_owned()),
            config,
            ..OciImageManifest::default()
        };
        for OciLayer { media_type, annotation: (key, value), bytes } in layers {
            let descriptor = self.upload_blob(media_type, bytes).await?;
            manifest.layers.push(OciDescriptor {
                annotations: Some([(key.to_owned(), value)].into()),
                ..descriptor
            });
        }
        Ok(manifest)
    }

    async fn upload_blob(
        &self,
        media_type: &str,
        bytes: Vec<u8>,
    ) -> Result<OciDescriptor, ArtefactError> {
        let (digest, size) = (digest(&bytes), bytes.len() as i64);
        match self.client.push_blob(&self.reference, bytes, &digest).await {
            // Some registries store the blob and do not say where.
            Err(OciDistributionError::RegistryNoLocationError)
                if self.client.blob_exists(&self.reference, &digest).await? => {}
            Err(error) => return Err(error.into()),
            Ok(_) => {}
        }
        Ok(OciDescriptor {
            media_type: media_type.to_owned(),
            digest,
            size,
            ..OciDescriptor::default()
        })
    }

    pub(super) async fn put(
        &self,
        manifest: &OciImageManifest,
        tag: &str,
    ) -> Result<(), ArtefactError> {
        let media_type = http::HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
        self.client
            .push_manifest_raw(&self.at(tag), json!(manifest).to_string(), media_type)
            .await?;
        Ok(())
    }
}

/// The digest that the manifest will have once it is pushed.
pub fn manifest_digest(manifest: &OciImageManifest) -> String {
    digest(json!(manifest).to_string().as_bytes())
}

impl From<OciDistributionError> for ArtefactError {
    fn from(error: OciDistributionError) -> Self {
        match error {
            OciDistributionError::DigestError(_) => {
                Self::tampered("the artefact does not match its digest")
            }
            // The client's error text is left out, because it can hold a redirect's signed URL.
            OciDistributionError::RequestError(_) => {
                Self::new(Code::ArtefactUnavailable, "the registry could not be reached")
            }
            error => Self::new(
                Code::ArtefactUnavailable,
                format!("the registry refused: {}", clip(&error.to_string(), 300)),
            ),
        }
    }
}

/// Whether the error is temporary, so that the same request may succeed later.
fn is_outage(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            envelope.errors.iter().any(|it| it.code == OciErrorCode::Toomanyrequests)
        }
        OciDistributionError::ServerError { code, .. } => matches!(code, 408 | 429 | 500 | 502..),
        other => matches!(other, OciDistributionError::RequestError(_)),
    }
}

fn is_not_found(error: &OciDistributionError) -> bool {
    use OciErrorCode::{ManifestUnknown, NameUnknown, NotFound};
    match error {
        OciDistributionError::RegistryError { envelope, .. } => envelope
            .errors
            .iter()
            .any(|it| matches!(it.code, ManifestUnknown | NameUnknown | NotFound)),
        other => matches!(
            other,
            OciDistributionError::ImageManifestNotFoundError(_)
                | OciDistributionError::ServerError { code: 404, .. }
        ),
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:")
        .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
