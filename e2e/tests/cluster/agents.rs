//! An agent's own kubectl calls, through the real API server.

use kuberein_e2e::*;
use serde_json::{Value, json};

pub struct Governed {
    pub office: Office,
    token: String,
}

impl Governed {
    pub fn start(rules: &[Value]) -> Self {
        let office = Office::open(rules, &["--record-params"]);
        let cluster = &office.cluster;
        cluster.kubectl(
            "create clusterrolebinding bot --clusterrole cluster-admin --serviceaccount shop:bot",
        );
        cluster.register(
            &office.replicas[0],
            &["--set", "agents.serviceAccounts={shop/bot},admission.enabled=false"],
        );
        let this =
            Self { token: cluster.kubectl("create token bot -n shop").trim().to_owned(), office };
        let is_judged =
            |said: &Result<_, _>| said.is_ok() && this.log().contains("k8s.create.configmaps");
        eventually(|| this.kubectl("create configmap probe --dry-run=server"), is_judged).unwrap();
        this
    }

    /// With nothing but the agent's token.
    pub fn kubectl(&self, arguments: &str) -> Result<String, String> {
        let cluster = &self.office.cluster;
        let server = cluster.kubectl("config view -o jsonpath={.clusters[0].cluster.server}");
        let (ca, token) = (cluster.path("ca.crt"), &self.token);
        let login = format!(
            "--kubeconfig /dev/null --server {server} --certificate-authority {} --token {token} -n shop",
            ca.display()
        );
        cluster.try_kubectl(&format!("{login} {arguments}"), "")
    }

    pub fn log(&self) -> String {
        self.office.replicas[0].process.log()
    }

    /// Is refused, has the request that it names approved, and then succeeds.
    #[track_caller]
    pub fn with_approval(&self, arguments: &str) {
        let said = self.kubectl(arguments).unwrap_err();
        self.office.run_as("lee leads", &["approve", approval_named_in(&said)]).unwrap();
        self.kubectl(&arguments.replacen(" --", " --dry-run=server --", 1)).unwrap();
        self.kubectl(arguments).unwrap();
    }
}

#[test]
fn the_baseline_stops_an_agents_kubectl_and_nobody_elses() {
    let mut it = Governed::start(&[]);
    it.office.enforce_baseline();
    let cluster = &it.office.cluster;
    cluster.kubectl("create serviceaccount default -n shop");
    cluster.kubectl("create deployment web --image web -n shop");
    let said = it.kubectl("delete deployment web --dry-run=server").unwrap_err();
    assert!(
        said.contains("KB-KUBE-001: This removes running workloads")
            && cluster.items("approvals -A").is_empty(),
        "{said}"
    );
    it.with_approval("delete deployment web --wait=false");
    cluster.kubectl("create deployment web --image web -n shop");
    assert!(it.kubectl("delete deployment web").unwrap_err().contains("is waiting for leads"));

    let own = r#"--overrides {"spec":{"serviceAccountName":"bot"}}"#;
    for fine in [
        "scale deployment web --replicas 2",
        "create token bot",
        &format!("run own --image web {own}"),
        "auth can-i get pods",
        "delete pod own",
    ] {
        it.kubectl(fine).unwrap();
    }
    it.kubectl("create secret generic db --from-literal key=hunter2 --save-config").unwrap();
    cluster.kubectl("run theirs --image web -n shop");
    for (stopped, rule) in [
        ("run other --image web", "KB-KUBE-003"),
        ("set image deployment web web=evil", "KB-KUBE-003"),
        ("create token default", "Fix: Set serviceAccountName to your own"),
        ("exec theirs -- rm -rf /", "KB-SH-001"),
        ("delete kman bot", "KB-SELF-001"),
    ] {
        let said = it.kubectl(stopped).unwrap_err();
        assert!(said.contains(rule), "{stopped}: {said}");
    }
    assert!(it.log().contains("k8s:shop/secrets/db") && !it.log().contains("aHVudGVyMg"));

    let url =
        text(
            &cluster.get("validatingwebhookconfiguration kuberein")["webhooks"][1]["clientConfig"]
                ["url"],
        )
        .to_owned();
    let (base, secret) = url.rsplit_once('/').unwrap();
    assert!(
        secret.len() == 64
            && !it.log().contains(secret)
            && !it.office.operator.log().contains(secret)
    );
    let stranger = &it.office.replicas[0].stranger;
    for forged in [base.to_owned(), format!("{base}/{}", "0".repeat(64))] {
        assert_eq!(stranger.send(stranger.client.post(forged).body("{}")).unwrap().status, 401);
    }
    cluster.kubectl(r#"patch secret kuberein-admission -n kuberein-system -p {"stringData":{"changed":"2000-01-01T00:00:00Z"}}"#);
    let registered = || {
        it.kubectl("create configmap probe --dry-run=server").unwrap();
        cluster.kubectl("get validatingwebhookconfiguration kuberein -o yaml")
    };
    eventually(registered, |registered| !registered.contains(secret));

    it.office.replicas[0].process.signal("KILL");
    it.office.replicas[0].process.exit_status();
    assert!(it.kubectl("create configmap later").unwrap_err().contains("failed calling webhook"));
    it.office.cluster.kubectl("delete deployment web -n shop");
}

#[test]
fn a_retried_call_matches_its_approval_and_both_environments_count() {
    let in_prod = with(
        blocks("TOP-002", "k8s.create.configmaps"),
        json!({"applies_to": {"environments": ["prod"], "target_globs": ["*/note"]}}),
    );
    let names = [
        "k8s.create.pods",
        "k8s.delete.pods",
        "k8s.create.jobs",
        "k8s.create.services",
        "k8s.update.*",
    ];
    let it = Governed::start(&[
        with(
            asks("TOP-001", "", json!({"approvers": ["leads"]})),
            json!({"applies_to": {"name_globs": names}}),
        ),
        in_prod,
    ]);
    let cluster = &it.office.cluster;
    cluster.kubectl("create serviceaccount default -n shop");
    let generated = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "job-"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    std::fs::write(cluster.path("pod.json"), generated.to_string()).unwrap();
    let create = format!("create --filename {}", cluster.path("pod.json").display());
    for retried in [
        &create,
        "create job once --image a",
        "create service nodeport web --tcp 80",
        "label job once a=b --overwrite",
        "delete pods --all",
    ] {
        it.with_approval(retried);
    }
    assert!(it.kubectl(&create).unwrap_err().contains("is waiting for leads"));

    let said = cluster.try_kubectl("label namespace shop kuberein.io/environment=dev --as lee", "");
    assert!(said.unwrap_err().contains("takes a ClusterRoleBinding"));
    cluster.kubectl("label namespace shop team=pay --as lee");
    cluster.kubectl("label namespace shop kuberein.io/environment=dev");
    eventually(|| it.kubectl("create configmap note"), Result::is_ok).unwrap();
    assert!(it.kubectl("create configmap note -n default").unwrap_err().contains("TOP-002"));
}

#[test]
fn an_approved_update_cannot_undo_a_later_change_and_its_request_holds_nothing_that_a_rule_masks() {
    let cards = json!({"verdict": "REDACT", "check": {"detector": "builtin.pii.payment_card"}});
    let rules = [
        asks("TOP-001", "k8s.update.*", json!({"approvers": ["leads"]})),
        with(blocks("TOP-002", "*"), cards),
    ];
    let office = Office::open(&rules, &[]);
    let cluster = &office.cluster;
    cluster.register(&office.replicas[0], &["--set", "agents.serviceAccounts={shop/bot}"]);
    let map = |image: &str, team: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web", "namespace": "shop"}, "data": {"image": image, "team": team}});
    let replace = |flags: &str| {
        let command = format!("replace -f - --as system:serviceaccount:shop:bot{flags}");
        cluster.try_kubectl(&command, &map("bad", "b").to_string())
    };
    let asked = || approval_named_in(&replace("").unwrap_err()).to_owned();
    let before = |id: &str| {
        cluster.get(&format!("kapp {id} -n shop"))["spec"]["request"]["action"]["before"].clone()
    };
    cluster.apply(&[map("bad", "a")]);
    eventually(
        || replace(" --dry-run=server"),
        |it| it.as_ref().is_err_and(|it| it.contains("TOP-001")),
    )
    .unwrap_err();
    let first = asked();
    assert!(text(&before(&first)).contains(r#""team":"a""#));
    office.run_as("lee leads", &["approve", &first, "--window", "10m"]).unwrap();
    eventually(|| replace(" --dry-run=server"), Result::is_ok).unwrap();
    for _ in 0..2 {
        replace("").unwrap();
    }
    cluster.apply(&[map("bad", "c")]);
    assert_ne!(asked(), first);

    cluster.apply(&[map("card 4111 1111 1111 1111", "a")]);
    let second = asked();
    assert!(second != first && before(&second).is_null());
}

#[test]
fn a_window_covers_a_second_restart_and_a_scale_that_changes_nothing() {
    let it = Governed::start(&[asks(
        "TOP-001",
        "k8s.update.deployments*",
        json!({"approvers": ["leads"]}),
    )]);
    let cluster = &it.office.cluster;
    cluster.kubectl("create deployment web --image a -n shop");
    // With no controller here, this does what the Deployment's would.
    let count_rollout = |revision: u8| {
        cluster.kubectl(&format!("annotate deployment web -n shop --overwrite deployment.kubernetes.io/revision={revision}"))
    };
    for (arguments, revision) in
        [("rollout restart deployment web", 1), ("scale deployment web --replicas 0", 3)]
    {
        count_rollout(revision);
        let said = it.kubectl(arguments).unwrap_err();
        it.office
            .run_as("lee leads", &["approve", approval_named_in(&said), "--window", "10m"])
            .unwrap();
        it.kubectl(arguments).unwrap();
        count_rollout(revision + 1);
        // A restart is to the second, and kubectl refuses two in one.
        let done = jiff::Timestamp::now().as_second();
        eventually(|| jiff::Timestamp::now().as_second(), |now| *now != done);
        it.kubectl(arguments).unwrap();
    }
}

#[test]
fn status_names_an_agent_that_does_not_exist_and_a_replica_in_shadow_mode() {
    let office = Office::open(&[], &[]);
    let cluster = &office.cluster;
    cluster.register(
        &office.replicas[0],
        &[
            "--set",
            "agents.serviceAccounts={shop/bot,shop/bto},agents.namespaces={lab,kuberein-system}",
        ],
    );
    let labels = "app.kubernetes.io/name=kuberein,app.kubernetes.io/component=webhook";
    let account = r#"{"spec":{"serviceAccountName":"kuberein-webhook"}}"#;
    cluster.kubectl(&format!("run replica -n kuberein-system --image a -l {labels} --overrides {account} -- --mode=shadow"));
    let said = try_run(cluster.aim(kuberein()).arg("status"), "").unwrap_err();
    for line in [
        "  replica can't be asked, in shadow mode",
        "  shop/bot",
        "  shop/bto  there is no such ServiceAccount",
        "  kuberein-system  accounts in Kuberein's own namespace are never checked",
        "  lab  there is no such namespace",
    ] {
        assert!(said.lines().any(|it| it == line), "{line}\n{said}");
    }
}
