//! A throwaway control plane with Kuberein's CRDs in it.

use std::path::PathBuf;
use std::process::Command;

use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    Agent, Daemon, command, condition, eventually, http_client, kuberein, mandate, run, text,
    try_run,
};

const ISSUED_CA: &str = "issued-ca.crt";

pub struct Cluster {
    folder: PathBuf,
    /// `None` if somebody else started it, and will stop it.
    owned: Option<TempDir>,
}

pub struct Webhook {
    pub process: Daemon,
    /// With no token.
    pub stranger: Agent,
}

/// What Helm renders of the main chart.
pub fn chart(flags: &[&str]) -> String {
    let mut helm = command("helm");
    run(
        helm.args(["template", "kuberein", "charts/kuberein", "-n", "kuberein-system"]).args(flags),
        "",
    )
}

impl Cluster {
    /// With the operator and a ready webhook.
    pub fn running() -> (Self, Daemon, Webhook) {
        let cluster = Self::start();
        let (operator, webhook) = (cluster.operator(), cluster.webhook(&[]));
        webhook.await_ready();
        (cluster, operator, webhook)
    }

    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// With more flags for the API server.
    pub fn start_with(flags: &[&str]) -> Self {
        let cluster = Self::bare_with(flags);
        cluster.kubectl_with("apply -f -", &run(kuberein().arg("crds"), ""));
        cluster.kubectl("create namespace kuberein-system");
        cluster.kubectl_with(
            "apply -f -",
            &chart(&["-s", "templates/accounts.yaml", "-s", "templates/roles.yaml"]),
        );
        let all = "get kcpol,kpol,krev,kbun,kman,kapp,kuse,khis,kcnt,kstop";
        eventually(|| cluster.try_kubectl(all, ""), Result::is_ok).unwrap();
        cluster
    }

    /// Installs the chart's guard, and waits until it is in force.
    pub fn guard(&self) {
        self.guard_with(&[]);
    }

    /// With more flags for Helm.
    pub fn guard_with(&self, flags: &[&str]) {
        self.kubectl_with("apply -f -", &chart(&[&["-s", "templates/guard.yaml"], flags].concat()));
        let history = json!({"apiVersion": "kuberein.io/v1alpha1", "kind": "History", "metadata": {"name": "a"}, "spec": {"periods": []}});
        let forge = || self.try_kubectl("create --dry-run=server -f -", &history.to_string());
        let refusal = eventually(forge, Result::is_err).unwrap_err();
        assert!(refusal.contains("only Kuberein may"), "{refusal}");
    }

    /// A ResourceQuota that lets no more objects of this kind be made. No controller runs to fill in its status.
    pub fn exhaust_quota(&self, namespace: &str, resource: &str) {
        let key = format!("count/{resource}.kuberein.io");
        self.kubectl(&format!("create quota none -n {namespace} --hard {key}=0"));
        let status = json!({"status": {"hard": {&key: "0"}, "used": {&key: "0"}}});
        self.kubectl(&format!("patch quota none -n {namespace} --subresource status -p {status}"));
    }

    /// Installs the chart's admission webhooks by URL: with no node, a Service leads nowhere.
    pub fn register(&self, webhook: &Webhook, values: &[&str]) {
        let rights = chart(&[&["-s", "templates/accounts.yaml"], values].concat());
        self.kubectl_with("apply -f -", &rights);
        let rendered = chart(&[&["-s", "templates/admission.yaml"], values].concat());
        let mut configuration: Value = serde_json::from_str(
            &self.kubectl_with("create --dry-run=client -o json -f -", &rendered),
        )
        .unwrap();
        let ca = BASE64_STANDARD.encode(std::fs::read(self.webhook_ca()).unwrap());
        for entry in configuration["webhooks"].as_array_mut().unwrap() {
            let url = format!(
                "{}{}",
                webhook.stranger.url,
                text(&entry["clientConfig"]["service"]["path"])
            );
            entry["clientConfig"] = json!({"url": url, "caBundle": ca});
        }
        self.apply(&[configuration]);
    }

    /// Without the CRDs. It logs every write that is not its own to `audit.log`.
    pub fn bare() -> Self {
        Self::bare_with(&[])
    }

    fn bare_with(flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let cluster = Self { folder: folder.path().to_owned(), owned: Some(folder) };
        let rules = json!([
            {"level": "None", "users": ["system:apiserver"]},
            {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
        ]);
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules});
        std::fs::write(cluster.path("audit.json"), policy.to_string()).unwrap();
        let flag = |name: &str, file: &str| format!("--{name}={}", cluster.path(file).display());
        run(
            cluster.control_plane("up").args(flags).args([
                flag("audit-policy-file", "audit.json"),
                flag("audit-log-path", "audit.log"),
            ]),
            "",
        );
        cluster
    }

    /// One that is already running.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), owned: None }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    /// Points a command at this cluster.
    pub fn aim(&self, mut command: Command) -> Command {
        command.env("KUBECONFIG", self.path("kubeconfig")).env("KUBECACHEDIR", self.path("cache"));
        command
    }

    pub fn operator(&self) -> Daemon {
        self.operator_with(&[])
    }

    pub fn operator_with(&self, flags: &[&str]) -> Daemon {
        Daemon::start(self.component("operator").args(["--ops-listen", "127.0.0.1:0"]).args(flags))
    }

    /// An operator that issues the certificate, as in a default install. Webhooks that start later serve it.
    pub fn issuing_operator(&self) -> Daemon {
        let flags = ["--tls-secret=kuberein-tls", "--issue-for=localhost", "--issue-for=127.0.0.1"];
        let operator = self.operator_with(&flags);
        let secret =
            eventually(|| self.get("secret kuberein-tls -n kuberein-system"), Value::is_object);
        for (key, file) in
            [("tls.crt", "issued.crt"), ("tls.key", "issued.key"), ("ca.crt", ISSUED_CA)]
        {
            let pem = BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap();
            std::fs::write(self.path(file), pem).unwrap();
        }
        operator
    }

    /// The file with the CA that the webhooks' clients must trust.
    pub fn webhook_ca(&self) -> PathBuf {
        self.path(if self.path(ISSUED_CA).exists() { ISSUED_CA } else { "ca.crt" })
    }

    /// With no more rights than the chart gives it.
    fn component(&self, name: &str) -> Command {
        let mut command = self.aim(kuberein());
        if self.path("relayed").exists() {
            command.env("KUBECONFIG", self.path("relayed"));
        }
        command
            .arg(name)
            .arg(format!("--as=system:serviceaccount:kuberein-system:kuberein-{name}"));
        command
    }

    pub fn webhook(&self, flags: &[&str]) -> Webhook {
        let source = if self.path(ISSUED_CA).exists() { "issued" } else { "server" };
        for part in ["crt", "key"] {
            let [from, to] = [source, "tls"].map(|name| self.path(&format!("{name}.{part}")));
            std::fs::copy(from, to).unwrap();
        }
        let mut command = self.component("webhook");
        command.args(["--listen", "127.0.0.1:0", "--ops-listen", "127.0.0.1:0"]).args(flags);
        let process = Daemon::start(
            command
                .arg("--tls-cert")
                .arg(self.path("tls.crt"))
                .arg("--tls-key")
                .arg(self.path("tls.key")),
        );
        let client = http_client(Some(&std::fs::read(self.webhook_ca()).unwrap()));
        let stranger =
            Agent { client, url: format!("https://{}", process.address("proposals")), token: None };
        Webhook { process, stranger }
    }

    /// `arguments` are split at spaces.
    pub fn try_kubectl(&self, arguments: &str, input: &str) -> Result<String, String> {
        try_run(self.aim(command("kubectl")).args(arguments.split(' ')), input)
    }

    #[track_caller]
    pub fn kubectl_with(&self, arguments: &str, input: &str) -> String {
        run(self.aim(command("kubectl")).args(arguments.split(' ')), input)
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        self.kubectl_with(arguments, "")
    }

    #[track_caller]
    pub fn apply(&self, objects: &[Value]) {
        self.kubectl_with(
            "apply -f -",
            &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
        );
    }

    /// Null if it is not there. Any other error is returned as text, so that it can't pass for a deletion.
    pub fn get(&self, what: &str) -> Value {
        match self.try_kubectl(&format!("get {what} -o json"), "") {
            Ok(text) => serde_json::from_str(&text).unwrap(),
            Err(error) if error.contains("(NotFound)") => Value::Null,
            Err(error) => error.into(),
        }
    }

    /// What `kubectl auth can-i` answers.
    #[track_caller]
    pub fn can(&self, what: &str) -> bool {
        match self.try_kubectl(&format!("auth can-i {what}"), "") {
            Ok(_) => true,
            Err(said) if said.lines().any(|it| it == "no" || it.starts_with("no - ")) => false,
            Err(error) => panic!("{error}"),
        }
    }

    pub fn items(&self, what: &str) -> Vec<Value> {
        self.get(what)["items"].as_array().unwrap().clone()
    }

    /// Waits until the newest generation has this reason for `Ready`, and returns the object.
    #[track_caller]
    pub fn await_reason(&self, what: &str, reason: &str) -> Value {
        let is_current = |object: &Value| {
            object["status"]["observedGeneration"] == object["metadata"]["generation"]
        };
        eventually(
            || self.get(what),
            |object| is_current(object) && condition(object, "Ready")["reason"] == reason,
        )
    }

    /// Makes the namespace and the account, with no Mandate.
    pub fn account(&self, webhook: &Webhook, namespace: &str, name: &str) -> Agent {
        self.apply(&[
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}}),
        ]);
        webhook.stranger.with_token(Some(
            self.kubectl(&format!("create token {name} -n {namespace} --audience kuberein")).trim(),
        ))
    }

    /// An account with a Mandate for everything.
    pub fn agent(&self, webhook: &Webhook, namespace: &str, name: &str) -> Agent {
        let agent = self.account(webhook, namespace, name);
        self.apply(&[mandate(namespace, name, name, json!({}))]);
        eventually(
            || agent.propose(&crate::action("probe")),
            |reply| reply.hits() != ["AG-IDN-007"],
        );
        agent
    }

    /// Each write so far by anything but kubectl, as "verb resource".
    pub fn writes(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.path("audit.log")).unwrap();
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let ours = entries.filter(|entry| {
            !entry["userAgent"].as_str().is_some_and(|agent| agent.starts_with("kubectl"))
        });
        ours.map(|entry| {
            format!(
                "{} {}",
                entry["verb"].as_str().unwrap(),
                entry["objectRef"]["resource"].as_str().unwrap()
            )
        })
        .collect()
    }

    pub(crate) fn control_plane(&self, verb: &str) -> Command {
        let mut script = command(crate::repository().join("e2e/scripts/control-plane"));
        script.arg(verb).arg(&self.folder);
        script
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.owned.is_some() {
            let _ = self.control_plane("down").status();
        }
    }
}

impl Webhook {
    pub fn await_ready(&self) {
        eventually(|| self.stranger.get("/readyz"), |reply| reply.status == 200);
    }

    /// A client of the operations port.
    pub fn ops(&self) -> Agent {
        Agent { url: format!("http://{}", self.process.address("probes")), ..self.stranger.clone() }
    }

    /// The same caller, on this replica.
    pub fn for_caller(&self, agent: &Agent) -> Agent {
        self.stranger.with_token(agent.token.as_deref())
    }
}
