//! Which certificates should exist at a given time.
//!
//! A new CA is trusted for a sixth of its life before it signs, and the old one for as long again
//! after that, so that clients and replicas can each take the change up in their own time.

use std::time::{Duration, UNIX_EPOCH};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, SignatureAlgorithm,
};
use serde::{Deserialize, Serialize};

/// Certificates are backdated for clients whose clocks are behind.
const BACKDATE_SECONDS: u64 = 3600;
/// By default Envoy speaks TLS 1.2 to an upstream, and refuses a server's key on any other curve.
const ALGORITHM: &SignatureAlgorithm = &PKCS_ECDSA_P256_SHA256;

#[derive(Clone, Debug)]
pub struct Issuing {
    /// The host names that the webhook goes by.
    pub names: Vec<String>,
    pub lifetime: Duration,
    pub ca_lifetime: Duration,
}

/// Times are seconds since 1970.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// Oldest first.
    authorities: Vec<Issued>,
    pub leaf: Option<Leaf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Issued {
    pub certificate: String,
    pub key: String,
    created: u64,
    pub expires: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    pub issued: Issued,
    names: Vec<String>,
    /// When its CA was created.
    authority: u64,
}

impl Chain {
    /// The CAs that clients should trust, in PEM.
    pub fn bundle(&self) -> String {
        self.authorities.iter().map(|authority| authority.certificate.as_str()).collect()
    }

    pub fn renewed(mut self, issuing: &Issuing, now: u64) -> Result<Self, rcgen::Error> {
        let (life, ca_life) = (issuing.lifetime.as_secs(), issuing.ca_lifetime.as_secs());
        let age = |issued: &Issued| now.saturating_sub(issued.created);
        let is_due_for_renewal = |issued: &Issued, life: u64| {
            age(issued) >= life.min(issued.expires.saturating_sub(issued.created)) * 2 / 3
        };

        let settled = self
            .authorities
            .iter()
            .rfind(|authority| age(authority) >= ca_life / 3)
            .map_or(0, |newest| newest.created);
        self.authorities
            .retain(|authority| authority.expires > now && authority.created >= settled);
        if self.authorities.last().is_none_or(|newest| is_due_for_renewal(newest, ca_life)) {
            let key = KeyPair::generate_for(ALGORITHM)?;
            let certificate = authority(now, now + ca_life).self_signed(&key)?.pem();
            self.authorities.push(Issued {
                certificate,
                key: key.serialize_pem(),
                created: now,
                expires: now + ca_life,
            });
        }

        // If the operator was down until the old CA had nearly expired, the new CA signs at once.
        let lasting = || {
            self.authorities
                .iter()
                .filter(|authority| authority.expires > now + (ca_life / 24).min(3600))
        };
        let Some(signer) =
            lasting().rfind(|authority| age(authority) >= ca_life / 6).or_else(|| lasting().next())
        else {
            return Ok(self);
        };
        let serves = |leaf: &Leaf| {
            let could_last_longer = leaf.issued.expires < signer.expires;
            // A key on the wrong curve replaces only the leaf. Clients accept a CA on any curve,
            // and a new CA would have to reach them all.
            let key = KeyPair::from_pem(&leaf.issued.key);
            leaf.names == issuing.names
                && key.is_ok_and(|key| key.algorithm() == ALGORITHM)
                && leaf.authority == signer.created
                && !(is_due_for_renewal(&leaf.issued, life) && could_last_longer)
        };
        if !self.leaf.as_ref().is_some_and(serves) {
            self.leaf = Some(leaf(signer, &issuing.names, now, signer.expires.min(now + life))?);
        }
        Ok(self)
    }
}

fn leaf(
    signer: &Issued,
    names: &[String],
    created: u64,
    expires: u64,
) -> Result<Leaf, rcgen::Error> {
    let mut params = dated(CertificateParams::new(names)?, "kuberein", created, expires);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    let issuer =
        Issuer::new(authority(signer.created, signer.expires), KeyPair::from_pem(&signer.key)?);
    let key = KeyPair::generate_for(ALGORITHM)?;
    let issued = Issued {
        certificate: params.signed_by(&key, &issuer)?.pem(),
        key: key.serialize_pem(),
        created,
        expires,
    };
    Ok(Leaf { issued, names: names.to_vec(), authority: signer.created })
}

/// Each CA has a name of its own, so that no client confuses two.
fn authority(created: u64, expires: u64) -> CertificateParams {
    let mut params =
        dated(CertificateParams::default(), &format!("kuberein-ca-{created}"), created, expires);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

fn dated(
    mut params: CertificateParams,
    name: &str,
    created: u64,
    expires: u64,
) -> CertificateParams {
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before =
        (UNIX_EPOCH + Duration::from_secs(created.saturating_sub(BACKDATE_SECONDS))).into();
    params.not_after = (UNIX_EPOCH + Duration::from_secs(expires)).into();
    params
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: u64 = 86_400;

    fn issuing(days: u64, ca_days: u64) -> Issuing {
        Issuing {
            names: vec!["kuberein".to_owned()],
            lifetime: Duration::from_secs(days * DAY),
            ca_lifetime: Duration::from_secs(ca_days * DAY),
        }
    }

    #[test]
    fn a_client_and_a_replica_that_are_weeks_apart_always_agree() {
        let mut days: Vec<Chain> = Vec::new();
        for day in 0..1000 {
            // Shortening the lifetimes halfway must be as smooth.
            let issuing = if day < 500 { issuing(90, 360) } else { issuing(60, 120) };
            days.push(
                days.last().cloned().unwrap_or_default().renewed(&issuing, day * DAY).unwrap(),
            );
        }
        for (today, window) in (15..).zip(days.windows(16)) {
            for (client, replica) in [(&window[0], &window[15]), (&window[15], &window[0])] {
                let leaf = replica.leaf.as_ref().unwrap();
                assert!(leaf.issued.expires > today * DAY, "day {today}");
                assert!(
                    client.authorities.iter().any(|authority| authority.created == leaf.authority),
                    "day {today}"
                );
            }
        }
        let changes = days.windows(2).filter(|pair| pair[0] != pair[1]).count();
        assert!(
            (20..50).contains(&changes) && days.iter().all(|chain| chain.authorities.len() <= 2),
            "{changes}"
        );
    }

    #[test]
    fn after_a_long_absence_it_serves_again_at_once() {
        let chain = Chain::default().renewed(&issuing(90, 360), 0).unwrap();
        for now in [360 * DAY - 60, 400 * DAY] {
            let leaf = chain.clone().renewed(&issuing(90, 360), now).unwrap().leaf.unwrap();
            assert_eq!((leaf.authority, leaf.issued.expires), (now, now + 90 * DAY));
        }
    }
}
