//! Signed artefacts, against a real registry, cosign and oras.

use kuberein_e2e::*;
use serde_json::{Value, json};
use tempfile::TempDir;

const SIGN: &str = "cosign sign -y --use-signing-config=false --tlog-upload=false --oidc-disable-ambient-providers --allow-http-registry";

pub struct Registry {
    pub process: Option<Daemon>,
    pub address: String,
    folder: TempDir,
}

impl Registry {
    pub fn start() -> Self {
        let port = free_port();
        let address = format!("127.0.0.1:{port}");
        let process = Some(Daemon::start(command("crane").args([
            "registry",
            "serve",
            "--address",
            &address,
        ])));
        let registry = Self { process, address, folder: TempDir::new().unwrap() };
        await_port(port);
        registry.sh("cosign generate-key-pair --output-key-prefix trusted; cosign generate-key-pair --output-key-prefix other");
        registry.write(
            "root.json",
            &json!({"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}),
        );
        registry.allow(&registry.address, "trusted");
        registry
    }

    /// Writes registries.json, which trusts one key for `host`. Returns the operator's flag for it.
    pub fn allow(&self, host: &str, key: &str) -> String {
        let allowed = json!({"prefix": format!("{host}/policies"), "signers": [self.sh(&format!("cat {key}.pub"))]});
        self.write("registries.json", &json!({"registries": [allowed]}));
        format!("--registries={}", self.folder.path().join("registries.json").display())
    }

    pub fn write(&self, name: &str, content: &Value) {
        std::fs::write(self.folder.path().join(name), content.to_string()).unwrap();
    }

    /// `$R` is the allowed part of the registry.
    pub fn sh(&self, script: &str) -> String {
        let mut shell = command("sh");
        shell
            .current_dir(&self.folder)
            .env("COSIGN_PASSWORD", "secret")
            .env("HOME", self.folder.path())
            .env_remove("DOCKER_CONFIG");
        shell
            .env("R", format!("{}/policies", self.address))
            .env("KUBEREIN", kuberein().get_program());
        run(shell.args(["-ec", script]), "")
    }

    /// A library that blocks the action of its own name, and imports another. Returns the import to write.
    pub fn push(&self, name: &str, key: &str) -> Value {
        let inner = json!({"library": true, "name": "com.example.inner", "version": "1.0.0", "rules": [blocks("IN-001", "inner")]});
        self.write("inner.json", &inner);
        let imports = json!([{"name": "com.example.inner", "digest": self.sh("$KUBEREIN compile inner.json")[..71]}]);
        self.write("outer.json", &with(inner, json!({"name": "com.example.outer", "imports": imports, "rules": [blocks("OUT-001", name)]})));
        let pushed = self.sh(&format!(
            "$KUBEREIN push $R/{name}:v1 -p inner.json -p outer.json --key {key}.key -o json"
        ));
        with(
            serde_json::from_str(&pushed).unwrap(),
            json!({"oci": format!("{}/policies/{name}:v1", self.address)}),
        )
    }

    /// Has oras fetch the files, lets `edit` at them, and has oras push them with no signature.
    fn repack(&self, name: &str, edit: &str) -> Value {
        let import = self.push(name, "trusted");
        self.sh(&format!("mkdir {name}; cd {name}; oras pull --plain-http $R/{name}:v1; {edit}; oras push --plain-http $R/{name}:v1 *"));
        import
    }

    pub fn cosign(&self, name: &str, flags: &str) {
        self.sh(&format!(
            "{SIGN} {flags} --key trusted.key $R/{name}@$(crane digest $R/{name}:v1)"
        ));
    }
}

fn importer(import: &Value) -> Value {
    with(policy("shop", "own", &[]), json!({"spec": {"imports": [import]}}))
}

#[test]
fn only_a_verified_artefact_activates_and_then_the_registry_is_not_needed() {
    let (mut registry, cluster) = (Registry::start(), Cluster::start());
    let allowed = registry.allow(&registry.address, "trusted");
    let (operator, webhook) = (cluster.operator_with(&[&allowed]), cluster.webhook(&[]));
    webhook.await_ready();
    let agent = cluster.agent(&webhook, "shop", "bot");
    let activate = |name: &str, import: &Value| {
        cluster.apply(&[importer(import)]);
        let status = cluster.await_reason("kpol own -n shop", "Active")["status"].clone();
        agent.await_hits(&action(name), &["OUT-001"]);
        assert_eq!(
            (agent.propose(&action("inner")).hits(), &status["findings"]),
            (vec!["IN-001"], &Value::Null)
        );
        status["policyHash"].clone()
    };

    for (name, flags) in
        [("bundled", "--trusted-root root.json"), ("simple", "--new-bundle-format=false")]
    {
        let import = registry.repack(name, "true");
        cluster.apply(&[importer(&import)]);
        cluster.await_reason("kpol own -n shop", "ArtefactUnsigned");
        registry.cosign(name, flags);
        activate(name, &import);
    }
    let good = registry.push("good", "trusted");
    registry.sh("cosign verify --key trusted.pub --trusted-root root.json --insecure-ignore-tlog --insecure-ignore-sct --offline --allow-http-registry $R/good:v1");
    let hash = activate("good", &good);
    registry.write("importer.json", &importer(&good));
    assert!(
        registry
            .sh("$KUBEREIN lint importer.json --registries registries.json")
            .contains(text(&hash))
    );

    let signed = |name: &str, edit: &str| {
        let import = registry.repack(name, edit);
        registry.cosign(name, "--trusted-root root.json");
        import
    };
    let borrowed = registry.repack("borrowed", "true");
    registry.sh("crane copy $R/good:$(crane digest $R/good:v1 | tr : -).sig $R/borrowed:$(crane digest $R/borrowed:v1 | tr : -).sig");
    let elsewhere = |place: &str| {
        with(good.clone(), json!({"oci": format!("{}/{place}:v1", registry.address)}))
    };
    for (import, reason, words) in [
        (registry.push("wrong", "other"), "ArtefactWrongSigner", "not signed by a trusted key"),
        (borrowed, "ArtefactTampered", "made for other content"),
        (
            signed("edited", "sed -i s/BLOCK/REQUIRE_APPROVAL/ bundle.json"),
            "ArtefactTampered",
            "not the pinned one",
        ),
        (signed("orphan", "rm provenance.json"), "ArtefactTampered", "no provenance.json"),
        (signed("newer", "sed -i s/:1/:2/ artefact.json"), "ArtefactTooNew", "format 2"),
        (signed("needy", "sed -i s/imports/wasm/ artefact.json"), "ArtefactTooNew", "needs `wasm`"),
        (elsewhere("tenants/good"), "ArtefactNotAllowed", "not in an allowed registry"),
        (elsewhere("policies/absent"), "ArtefactUnavailable", "no such artefact"),
    ] {
        cluster.apply(&[importer(&import)]);
        let stalled = condition(&cluster.await_reason("kpol own -n shop", reason), "Stalled");
        assert!(text(&stalled["message"]).contains(words), "{stalled}");
        assert_eq!(agent.propose(&action("good")).hash(), hash);
    }

    registry.process = None;
    drop((operator, webhook));
    cluster
        .apply(&[with(importer(&good), json!({"spec": {"rules": [blocks("SHOP-001", "later")]}}))]);
    let (_operator, webhook) = (cluster.operator_with(&[&allowed]), cluster.webhook(&[]));
    webhook.for_caller(&agent).await_hits(&action("later"), &["SHOP-001"]);
    assert_eq!(webhook.for_caller(&agent).propose(&action("inner")).hits(), ["IN-001"]);
}

/// Passes reads on to the registry, but answers every request for referrers like this.
fn without_referrers(registry: &Registry, status: u16, body: &'static str) -> Receiver {
    let (client, address) = (http_client(None), registry.address.clone());
    Receiver::answering(move |head, _| {
        let path = head.split(' ').nth(1).unwrap();
        if path.contains("/referrers/") {
            return Some(Response::new(status, body));
        }
        let real = client.get(format!("http://{address}{path}")).send().unwrap();
        Some(Response::new(real.status().as_u16(), real.bytes().unwrap()))
    })
}

#[test]
fn a_registry_without_the_referrers_api_fails_no_good_signature() {
    let registry = Registry::start();
    let (tagged, unsigned) =
        (registry.push("tagged", "trusted"), registry.repack("unsigned", "true"));
    let bundled = registry.repack("bundled", "true");
    registry.cosign("bundled", "--trusted-root root.json");
    // This registry has no such API either, so cosign has listed its signature under the fallback tag.
    registry.sh("crane manifest $R/bundled:$(crane digest $R/bundled:v1 | tr : -)");

    let unsupported = r#"{"errors": [{"code": "UNSUPPORTED", "message": "no"}]}"#;
    for (status, body) in [
        (400, unsupported),
        (404, ""),
        (405, unsupported),
        (406, ""),
        (501, ""),
        (200, "<html>"),
        (503, ""),
    ] {
        let front = without_referrers(&registry, status, body);
        let host = front.url.trim_start_matches("http://").trim_end_matches('/');
        registry.allow(host, "trusted");
        let lint = |import: &Value| {
            let oci = text(&import["oci"]).replace(&registry.address, host);
            registry.write("importer.json", &importer(&with(import.clone(), json!({"oci": oci}))));
            let report = registry
                .sh("$KUBEREIN lint importer.json --registries registries.json -o json || true");
            let report: Value = serde_json::from_str(&report).unwrap();
            let codes = report["findings"].as_array().unwrap().iter().map(|it| text(&it["code"]));
            codes.filter(|code| *code != "import_unfetched").collect::<String>()
        };
        // An outage is no proof that there is no signature.
        let expected = match status {
            503 => ["", "artefact_unavailable", "artefact_unavailable"],
            _ => ["", "", "artefact_unsigned"],
        };
        assert_eq!([&tagged, &bundled, &unsigned].map(lint), expected, "{status}");
    }
}

#[test]
fn push_says_why_it_has_no_credential_unless_there_simply_is_none() {
    let registry = Registry::start();
    registry.push("first", "trusted");
    registry.sh("mkdir -p .docker bin");
    let push = |config: Value, helper: &str| {
        registry.write(".docker/config.json", &config);
        let script = format!("#!/bin/sh\ncat >/dev/null\n{helper}\n");
        std::fs::write(registry.folder.path().join("bin/docker-credential-test"), script).unwrap();
        registry.sh("chmod +x bin/*; PATH=$PWD/bin:$PATH $KUBEREIN push $R/again:v1 -p inner.json --key trusted.key 2>&1 || echo exit $?")
    };
    let store = |name: &str| json!({"credsStore": name});
    for (config, helper) in [
        (json!({}), ""),
        (store("test"), "echo credentials not found in native keychain; exit 1"),
        (store("test"), r#"echo '{"Username": "me", "Secret": "mine"}'"#),
    ] {
        let said = push(config, helper);
        assert!(said.starts_with("# Pushed and signed."), "{helper}: {said}");
    }
    for (config, helper, cause) in [
        (
            store("test"),
            "echo the login has expired >&2; exit 1",
            "docker-credential-test failed: the login has expired",
        ),
        (store("test"), "echo junk", "malformed"),
        (store("test"), r#"echo '{"Username": "<token>", "Secret": "mine"}'"#, "identity token"),
        (store("absent"), "", "can't be run"),
        (json!("junk"), "", "config.json"),
    ] {
        let said = push(config, helper);
        assert!(said.contains(cause) && said.ends_with("exit 1\n"), "{cause}: {said}");
    }
}
