//! A guarded cluster with two webhook replicas, an agent, and people who may approve.

use serde_json::Value;

use crate::{
    Agent, Cluster, Daemon, Webhook, cluster_policy, command, eventually, kuberein, run, text,
    try_run,
};

pub struct Office {
    pub replicas: [Webhook; 2],
    /// shop/bot, on each replica.
    pub agents: [Agent; 2],
    pub operator: Daemon,
    pub cluster: Cluster,
}

impl Office {
    pub fn open(rules: &[Value], flags: &[&str]) -> Self {
        Self::open_with(Cluster::operator, rules, flags)
    }

    /// With an operator that is started in some other way, such as `Cluster::issuing_operator`.
    pub fn open_with(
        operator: impl FnOnce(&Cluster) -> Daemon,
        rules: &[Value],
        flags: &[&str],
    ) -> Self {
        let cluster = Cluster::start();
        cluster.guard();
        let (operator, replicas) =
            (operator(&cluster), [cluster.webhook(flags), cluster.webhook(flags)]);
        replicas.iter().for_each(Webhook::await_ready);
        let agent = cluster.agent(&replicas[0], "shop", "bot");
        // Far more than an approver needs, so that only the guard stands in anyone's way.
        cluster.kubectl("create rolebinding all -n shop --clusterrole cluster-admin --group system:authenticated");
        let agents = [agent.clone(), replicas[1].for_caller(&agent)];
        let office = Self { replicas, agents, operator, cluster };
        office.enforce(&[cluster_policy("top", rules)]);
        office
    }

    /// Applies policies, the last of them in the agent's lowest layer, and waits for both replicas.
    pub fn enforce(&self, policies: &[Value]) {
        self.cluster.apply(policies);
        let last = policies.last().unwrap();
        let what = format!("{} {} -n shop", text(&last["kind"]), text(&last["metadata"]["name"]));
        let hash = self.cluster.await_reason(&what, "Active")["status"]["policyHash"].clone();
        for agent in &self.agents {
            eventually(
                || agent.propose(&crate::action("probe")),
                |reply| reply.hash() == hash && reply.decision() == "ALLOW",
            );
        }
    }

    /// The chart's baseline, with `leads` as its approvers.
    pub fn enforce_baseline(&self) {
        let rendered = run(
            command("helm").args([
                "template",
                "charts/kuberein-policies",
                "--set",
                "approvers={leads}",
            ]),
            "",
        );
        let baseline = self.cluster.kubectl_with("create --dry-run=client -o json -f -", &rendered);
        self.enforce(&[serde_json::from_str(&baseline).unwrap()]);
    }

    /// Runs the command line in `shop` as `who`: a user, then groups, between spaces.
    pub fn run_as(&self, who: &str, arguments: &[&str]) -> Result<String, String> {
        let mut command = self.cluster.aim(kuberein());
        try_run(
            command.args(arguments).args(["-n", "shop"]).args(Self::impersonating(who).split(' ')),
            "",
        )
    }

    pub fn impersonating(who: &str) -> String {
        format!("--as {}", who.replace(' ', " --as-group "))
    }
}
