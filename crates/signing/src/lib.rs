//! The ECDSA P-256 keys that sign the record and artefacts.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use p256::ecdsa::signature::{Signer, Verifier};
use p256::ecdsa::{Signature, SigningKey, VerifyingKey};
use p256::elliptic_curve::rand_core::OsRng;
use p256::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, LineEnding,
};
use sha2::{Digest, Sha256};

pub struct PrivateKey(SigningKey);

#[derive(Clone, Debug)]
pub struct PublicKey(VerifyingKey);

impl PrivateKey {
    pub fn generate() -> Self {
        Self(SigningKey::random(&mut OsRng))
    }

    /// Reads a key in PKCS #8.
    pub fn from_der(der: &[u8]) -> Option<Self> {
        SigningKey::from_pkcs8_der(der).ok().map(Self)
    }

    pub fn from_pem(pem: &str) -> Option<Self> {
        Self::from_der(&blocks(pem, "PRIVATE KEY").next()??)
    }

    pub fn pem(&self) -> String {
        self.0.to_pkcs8_pem(LineEnding::LF).map(|pem| pem.to_string()).unwrap_or_default()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(*self.0.verifying_key())
    }

    /// Returns the signature as ASN.1 DER, in Base64.
    pub fn sign(&self, message: &[u8]) -> String {
        let signature: Signature = self.0.sign(message);
        BASE64_STANDARD.encode(signature.to_der())
    }
}

impl PublicKey {
    /// Every key in a text, however it is indented. `None` if there is none, or one is not P-256.
    pub fn all_in(text: &str) -> Option<Vec<Self>> {
        let keys = blocks(text, "PUBLIC KEY")
            .map(|der| VerifyingKey::from_public_key_der(&der?).ok().map(Self));
        keys.collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty())
    }

    pub fn pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).unwrap_or_default()
    }

    pub fn id(&self) -> String {
        hex::encode(Sha256::digest(self.0.to_encoded_point(false))).chars().take(16).collect()
    }

    pub fn verifies(&self, message: &[u8], signature: &str) -> bool {
        let signature =
            BASE64_STANDARD.decode(signature).ok().and_then(|der| Signature::from_der(&der).ok());
        signature.is_some_and(|signature| self.0.verify(message, &signature).is_ok())
    }
}

/// The bytes of each PEM block with this label.
pub fn blocks<'a>(text: &'a str, label: &str) -> impl Iterator<Item = Option<Vec<u8>>> + use<'a> {
    let bodies: Vec<&str> = text.split(&format!("-----BEGIN {label}-----")).skip(1).collect();
    bodies.into_iter().map(|rest| {
        BASE64_STANDARD.decode(rest.split('-').next()?.split_whitespace().collect::<String>()).ok()
    })
}
