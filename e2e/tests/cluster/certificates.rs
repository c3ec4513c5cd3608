//! The operator's certificate, after an upgrade from a version that issued P-384 keys.

use kuberein_e2e::*;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, PKCS_ECDSA_P384_SHA384,
};
use serde_json::{Value, json};

use crate::gateways::configuration;

/// The operator's own state: a CA and a leaf, both on P-384 and neither due for renewal.
fn p384_chain() -> Value {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let issued = |certificate: rcgen::Certificate, key: &KeyPair, days: u64| json!({"certificate": certificate.pem(), "key": key.serialize_pem(), "created": now, "expires": now + days * 86_400});
    let [ca_key, key] = [(); 2].map(|()| KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384).unwrap());
    let mut ca = CertificateParams::default();
    ca.distinguished_name.push(DnType::CommonName, format!("kuberein-ca-{now}"));
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    let authority = issued(ca.self_signed(&ca_key).unwrap(), &ca_key, 3650);
    let names = ["localhost", "127.0.0.1"].map(str::to_owned);
    let leaf = CertificateParams::new(&names).unwrap().signed_by(&key, &Issuer::new(ca, ca_key));
    let leaf = json!({"issued": issued(leaf.unwrap(), &key, 90), "names": names, "authority": now});
    json!({"authorities": [authority], "leaf": leaf})
}

#[test]
fn a_p384_leaf_is_replaced_under_the_same_ca_and_then_envoy_connects() {
    let chain = p384_chain();
    let upgrade = |cluster: &Cluster| {
        let metadata = json!({"name": "kuberein-ca", "namespace": "kuberein-system"});
        cluster.apply(&[json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"chain.json": chain.to_string()}})]);
        cluster.issuing_operator()
    };
    let office = Office::open_with(upgrade, &[blocks("TOP-001", "GET")], &[]);
    let ca = std::fs::read_to_string(office.cluster.webhook_ca()).unwrap();
    assert_eq!(ca, chain["authorities"][0]["certificate"]);

    let port = free_port();
    let example = configuration(&office, "envoy.yaml", [port, free_port()]);
    let _envoy = Daemon::start(command("envoy").args([
        "--concurrency",
        "1",
        "--disable-hot-restart",
        "-c",
        &example,
    ]));
    await_port(port);
    let agent = Agent { url: format!("http://127.0.0.1:{port}"), ..office.agents[0].clone() };
    eventually(|| agent.get("/"), |reply| reply.status == 403 && reply.text.contains("TOP-001"));
}
