//! Breaking a cluster on purpose.

use serde_json::Value;

use crate::{Cluster, Relay, command, eventually, run};

impl Cluster {
    pub fn signal_api_server(&self, name: &str) {
        let script = format!("kill -s {name} $(cat {})", self.path("kube-apiserver.pid").display());
        run(command("sh").args(["-c", &script]), "");
    }

    /// Returns once every thread has stopped. On a busy machine, some go on answering after the signal.
    pub fn freeze_api_server(&self) {
        self.signal_api_server("STOP");
        let pid = std::fs::read_to_string(self.path("kube-apiserver.pid")).unwrap();
        let states = || {
            let threads = std::fs::read_dir(format!("/proc/{}/task", pid.trim())).unwrap();
            threads
                .map(|it| std::fs::read_to_string(it.unwrap().path().join("stat")).unwrap())
                .collect::<Vec<_>>()
        };
        eventually(states, |states| states.iter().all(|it| it.contains(") T ")));
    }

    pub fn revive_api_server(&self) {
        run(&mut self.control_plane("revive"), "");
    }

    /// Forgets every change up to now, so that no watch can be resumed from before.
    pub fn compact_etcd(&self) {
        let etcdctl = |arguments: &[&str]| {
            let url = std::fs::read_to_string(self.path("etcd.url")).unwrap();
            run(command("etcdctl").args(["--endpoints", &url]).args(arguments), "")
        };
        let now: Value = serde_json::from_str(&etcdctl(&["get", "none", "-w", "json"])).unwrap();
        etcdctl(&["compact", "--physical", &now["header"]["revision"].to_string()]);
    }

    /// Kuberein's processes that start after this reach the API server through the relay.
    pub fn relay(&self) -> Relay {
        let read = |file| std::fs::read_to_string(self.path(file)).unwrap();
        let direct = read("api.url").replace("https://", "");
        let relay = Relay::to(direct.parse().unwrap());
        let relayed = read("kubeconfig").replace(&direct, &relay.address.to_string());
        std::fs::write(self.path("relayed"), relayed).unwrap();
        relay
    }
}
