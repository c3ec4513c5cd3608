//! Cosign's keys and signatures. Both of its formats are read, and the one that every version reads is written.

use anyhow::{Context, anyhow};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crypto_secretbox::aead::Aead;
use crypto_secretbox::{KeyInit, XSalsa20Poly1305};
use kuberein_engine::Code;
use kuberein_signing::{PrivateKey, PublicKey, blocks};
use serde_json::{Value, json};

use crate::ArtefactError;
use crate::repository::{OciLayer, Repository};

const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const SIMPLE_SIGNING: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIMPLE_TYPE: &str = "cosign container image signature";
const IN_TOTO: &str = "application/vnd.in-toto+json";
/// Any other predicate is an attestation, such as a scan's report, and vouches for nothing.
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_SIGNATURES: usize = 32;

struct Signed {
    message: Vec<u8>,
    signature: String,
    /// The digest of the manifest that was signed.
    digest: String,
}

/// Reads a private key from `cosign generate-key-pair`, or in unencrypted PKCS #8.
pub fn read_key(pem: &str, password: &str) -> anyhow::Result<PrivateKey> {
    const KINDS: &str = "it must be a cosign key, or an ECDSA P-256 key in PKCS #8";
    let labels = ["ENCRYPTED SIGSTORE PRIVATE KEY", "ENCRYPTED COSIGN PRIVATE KEY"];
    let Some(sealed) = labels.into_iter().flat_map(|label| blocks(pem, label)).flatten().next()
    else {
        return PrivateKey::from_pem(pem).context(KINDS);
    };
    let sealed: Value = serde_json::from_slice(&sealed).context(KINDS)?;
    let number = |name: &str| {
        sealed
            .pointer(&format!("/kdf/params/{name}"))
            .and_then(Value::as_u64)
            .filter(|n| (1..=1 << 17).contains(n))
    };
    let parts = || {
        let params = scrypt::Params::new(
            number("N")?.ilog2() as u8,
            number("r")?.min(32) as u32,
            number("p")?.min(32) as u32,
            32,
        )
        .ok()?;
        let nonce: [u8; 24] = decoded(&sealed, "/cipher/nonce")?.try_into().ok()?;
        let mut secret = [0; 32];
        scrypt::scrypt(password.as_bytes(), &decoded(&sealed, "/kdf/salt")?, &params, &mut secret)
            .ok()?;
        Some((secret, nonce, decoded(&sealed, "/ciphertext")?))
    };
    let (secret, nonce, ciphertext) = parts().context(KINDS)?;
    let der = XSalsa20Poly1305::new(&secret.into())
        .decrypt(&nonce.into(), ciphertext.as_slice())
        .map_err(|_| anyhow!("it is encrypted; set COSIGN_PASSWORD to its password"))?;
    PrivateKey::from_der(&der).context(KINDS)
}

/// Adds a signature, keeping any that the artefact already has.
pub async fn sign(
    repository: &Repository,
    digest: &str,
    key: &PrivateKey,
) -> Result<(), ArtefactError> {
    let critical = json!({"identity": {"docker-reference": repository.name()}, "image": {"docker-manifest-digest": digest}, "type": SIMPLE_TYPE});
    let bytes = json!({"critical": critical, "optional": null}).to_string().into_bytes();
    let layer =
        OciLayer { media_type: SIMPLE_SIGNING, annotation: (SIGNATURE, key.sign(&bytes)), bytes };
    let mut manifest = repository.upload_image(layer).await?;
    let earlier = repository
        .manifest(Some(&signature_tag(digest)))
        .await?
        .map(|(it, _)| it.layers)
        .unwrap_or_default();
    let others: Vec<_> = earlier
        .into_iter()
        .filter(|it| manifest.layers.iter().all(|new| new.annotations != it.annotations))
        .collect();
    manifest.layers.extend(others);
    repository.put(&manifest, &signature_tag(digest)).await
}

/// Returns the id of a trusted key that signed the manifest with this digest.
pub async fn verify(
    repository: &Repository,
    digest: &str,
    signers: &[PublicKey],
) -> Result<String, ArtefactError> {
    let signer = |it: &Signed| signers.iter().find(|key| key.verifies(&it.message, &it.signature));
    let good = |found: &[Result<Signed, ArtefactError>]| {
        found.iter().flatten().filter(|it| it.digest == digest).find_map(signer).map(PublicKey::id)
    };
    // One good signature is enough, whatever else can't be read.
    let mut found = signatures(repository, vec![signature_tag(digest)]).await;
    if good(&found).is_none() {
        found.extend(signatures(repository, repository.referrers(digest).await?).await);
    }
    if let Some(key) = good(&found) {
        return Ok(key);
    }
    let found = found.into_iter().collect::<Result<Vec<_>, _>>()?;
    Err(if found.is_empty() {
        ArtefactError::new(Code::ArtefactUnsigned, "the artefact has no signature")
    } else if found.iter().any(|it| signer(it).is_some()) {
        ArtefactError::tampered("the artefact's signature was made for other content")
    } else {
        ArtefactError::new(Code::ArtefactWrongSigner, "the artefact is not signed by a trusted key")
    })
}

/// The signatures in the manifests with these tags or digests, and why any could not be read.
async fn signatures(
    repository: &Repository,
    tags_or_digests: Vec<String>,
) -> Vec<Result<Signed, ArtefactError>> {
    let (mut layers, mut all) = (Vec::new(), Vec::new());
    for tag_or_digest in tags_or_digests.into_iter().take(MAX_SIGNATURES) {
        match repository.manifest(Some(&tag_or_digest)).await {
            Ok(found) => layers.extend(found.into_iter().flat_map(|(manifest, _)| manifest.layers)),
            Err(error) => all.push(Err(error)),
        }
    }
    layers.retain(|it| {
        it.media_type == SIMPLE_SIGNING
            || it.media_type.starts_with("application/vnd.dev.sigstore.bundle")
    });
    for layer in layers.into_iter().take(MAX_SIGNATURES) {
        let signature = layer.annotations.and_then(|mut all| all.remove(SIGNATURE));
        let signed = repository.blob(&layer.digest).await.map(|bytes| match signature {
            Some(signature) => simple(bytes, signature),
            None => bundled(&bytes),
        });
        all.extend(signed.transpose());
    }
    all
}

fn simple(message: Vec<u8>, signature: String) -> Option<Signed> {
    let payload: Value = serde_json::from_slice(&message).ok()?;
    let digest = text(&payload, "/critical/image/docker-manifest-digest")?.to_owned();
    (text(&payload, "/critical/type")? == SIMPLE_TYPE).then_some(Signed {
        message,
        signature,
        digest,
    })
}

/// A DSSE envelope, whose signature is over the payload with its type and their lengths.
fn bundled(bundle: &[u8]) -> Option<Signed> {
    let bundle: Value = serde_json::from_slice(bundle).ok()?;
    let payload = decoded(&bundle, "/dsseEnvelope/payload")?;
    let statement: Value = serde_json::from_slice(&payload).ok()?;
    let head = format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len());
    let signed = Signed {
        message: [head.as_bytes(), &payload].concat(),
        signature: text(&bundle, "/dsseEnvelope/signatures/0/sig")?.to_owned(),
        digest: format!("sha256:{}", text(&statement, "/subject/0/digest/sha256")?),
    };
    (text(&statement, "/predicateType")? == SIGN_PREDICATE).then_some(signed)
}

fn signature_tag(digest: &str) -> String {
    format!("{}.sig", digest.replace(':', "-"))
}

fn text<'a>(document: &'a Value, path: &str) -> Option<&'a str> {
    document.pointer(path)?.as_str()
}

fn decoded(document: &Value, path: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text(document, path)?).ok()
}
