//! Removing a signer, or a whole registry, after its artefacts have been imported.

use kuberein_e2e::*;
use serde_json::{Value, json};

use crate::artefacts::Registry;
use crate::restore::Backup;

const UNTRUSTED: &str = "artefact_untrusted";

/// In a layer of its own, so that its errors hold up no other policy.
fn apart(name: &str, import: &Value) -> Value {
    with(policy("shop", name, &[]), json!({"spec": {"imports": [import], "service_account": name}}))
}

fn without_oci(import: &Value) -> Value {
    json!({"name": import["name"], "digest": import["digest"]})
}

/// Waits until the policy's newest generation has this reason, and these findings about artefacts.
#[track_caller]
fn await_findings(cluster: &Cluster, what: &str, reason: &str, codes: &[&str]) {
    let look = || {
        let status = &cluster.await_reason(what, reason)["status"];
        let all = status["findings"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| text(&it["code"]).to_owned());
        all.filter(|code| code.starts_with("artefact_")).collect::<Vec<_>>()
    };
    eventually(look, |found| found == codes);
}

#[test]
fn a_removed_signers_artefact_stays_where_it_is_in_force_and_goes_nowhere_new() {
    let (mut registry, cluster) = (Registry::start(), Cluster::start());
    cluster.guard();
    let operator = cluster.operator_with(&[&registry.allow(&registry.address, "trusted")]);
    let webhook = cluster.webhook(&[]);
    webhook.await_ready();
    let agent = cluster.agent(&webhook, "shop", "direct");
    let import = registry.push("good", "trusted");
    let inner = json!({"name": "com.example.inner", "digest": registry.sh("$KUBEREIN compile inner.json")[..71]});
    let library = json!({"library": true, "name": "com.example.wrapper", "version": "1.0.0", "imports": [import]});
    cluster.apply(&[with(cluster_policy("wrapper", &[]), json!({"spec": library}))]);
    let digest = &cluster.await_reason("kcpol wrapper", "Library")["status"]["digest"];
    let ways = [
        ("direct", import.clone()),
        ("bare", without_oci(&import)),
        ("inner", inner),
        ("wrapped", json!({"name": "com.example.wrapper", "digest": digest})),
    ];
    for (name, import) in &ways {
        cluster.apply(&[apart(name, import)]);
        await_findings(&cluster, &format!("kpol {name} -n shop"), "Active", &[]);
    }

    let other_key = registry.allow(&registry.address, "other");
    registry.process = None;
    drop(operator);
    let _operator = cluster.operator_with(&[&other_key]);
    await_findings(&cluster, "kcpol wrapper", "Library", &[UNTRUSTED]);
    for (name, import) in &ways {
        await_findings(&cluster, &format!("kpol {name} -n shop"), "Active", &[UNTRUSTED]);
        let edit = json!({"spec": {"rules": [blocks("SHOP-001", "later")]}});
        cluster.apply(&[with(apart(name, import), edit), apart(&format!("new-{name}"), import)]);
        await_findings(&cluster, &format!("kpol {name} -n shop"), "Active", &[UNTRUSTED]);
        let new = format!("kpol new-{name} -n shop");
        await_findings(&cluster, &new, "ArtefactSignerRemoved", &["artefact_signer_removed"]);
    }
    agent.await_hits(&action("later"), &["SHOP-001"]);
    assert_eq!(agent.propose(&action("good")).hits(), ["OUT-001"]);
    let warned = "get events -n shop --field-selector reason=ArtefactUntrusted,type=Warning -o jsonpath={..involvedObject.name}";
    assert_eq!(cluster.kubectl(warned), "bare direct inner wrapped");

    // A restore changes neither, though it looks like a new import.
    let restored = Backup::of(&cluster).restore();
    for (name, _) in &ways {
        await_findings(&restored.cluster, &format!("kpol {name} -n shop"), "Active", &[UNTRUSTED]);
        restored.cluster.await_reason(&format!("kpol new-{name} -n shop"), "ArtefactSignerRemoved");
    }
    drop(restored);

    // A broken edit that drops the import leaves the artefact in force. A good one ends it for good.
    let without_import = |rules: &[Value]| {
        with(policy("shop", "direct", rules), json!({"spec": {"service_account": "direct"}}))
    };
    cluster.apply(&[without_import(&[broken_rule()])]);
    await_findings(&cluster, "kpol direct -n shop", "InvalidRegex", &[UNTRUSTED]);
    cluster.apply(&[without_import(&[])]);
    await_findings(&cluster, "kpol direct -n shop", "Active", &[]);
    cluster.apply(&[apart("direct", &import)]);
    cluster.await_reason("kpol direct -n shop", "ArtefactSignerRemoved");
}

#[test]
fn an_artefact_with_no_recorded_signer_is_verified_again_and_a_new_signature_clears_the_warning() {
    let (mut registry, cluster) = (Registry::start(), Cluster::start());
    cluster.kubectl("create namespace shop");
    let (import, own) = (registry.push("good", "trusted"), "kpol own -n shop");
    let trusting = |key: &str| cluster.operator_with(&[&registry.allow(&registry.address, key)]);
    let operator = trusting("trusted");
    cluster.apply(&[apart("own", &import)]);
    await_findings(&cluster, own, "Active", &[]);
    // As a version that recorded no signers left them.
    let forget_signers = |operator: Daemon| {
        drop(operator);
        cluster.kubectl("annotate krev --all -n kuberein-system kuberein.io/artefacts-");
    };

    forget_signers(operator);
    let operator = trusting("other");
    await_findings(&cluster, own, "Active", &[UNTRUSTED]);
    cluster.apply(&[apart("new", &without_oci(&import))]);
    cluster.await_reason("kpol new -n shop", "ArtefactWrongSigner");
    registry.push("good", "other");
    await_findings(&cluster, own, "Active", &[]);
    await_findings(&cluster, "kpol new -n shop", "Active", &[]);

    // With the importer that named the artefact gone, and no registry allowed at all.
    let revision = cluster.get(own)["status"]["revision"].clone();
    cluster.kubectl(&format!("delete {own}"));
    eventually(|| cluster.get("kbun app.own -n shop"), Value::is_null);
    drop(operator);
    cluster.kubectl(&format!("delete krev {} -n kuberein-system", text(&revision)));
    let operator = cluster.operator();
    await_findings(&cluster, "kpol new -n shop", "Active", &[UNTRUSTED]);

    drop(operator);
    let operator = trusting("other");
    cluster.apply(&[apart("new", &import)]);
    await_findings(&cluster, "kpol new -n shop", "Active", &[]);
    forget_signers(operator);
    registry.process = None;
    let _operator = cluster.operator_with(&[&registry.allow(&registry.address, "other")]);
    await_findings(&cluster, "kpol new -n shop", "Active", &["artefact_unverified"]);
}
