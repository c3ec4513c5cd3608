"""A throwaway control plane with Kuberein on it."""

import contextlib
import http.client
import json
import os
import pathlib
import re
import socket
import ssl
import subprocess
import tempfile
from collections.abc import Iterator

from harness import SERVER_CORE, until
from workload import Json

REPOSITORY = pathlib.Path(__file__).parents[2]
GROUP = "/apis/kuberein.io/v1alpha1"


class Cluster:
    def __init__(self, binary: str, folder: pathlib.Path) -> None:
        self.binary, self.folder = binary, folder
        self.environment = {**os.environ, "KUBECONFIG": f"{folder}/kubeconfig", "KUBECACHEDIR": f"{folder}/cache"}
        self.environment["RUST_LOG"] = "error"
        self.trust = ssl.create_default_context(cafile=folder / "ca.crt")
        self.trust.load_cert_chain(folder / "admin.crt", folder / "admin.key")
        (server,) = re.findall(r"server: https://(\S+)", (folder / "kubeconfig").read_text())
        self.admin = self.connect(server)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"

    def connect(self, address: str) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(address, context=self.trust)

    def api(self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        self.admin.request(method, path, json.dumps(body) if body else None, {"Content-Type": kind, **(headers or {})})
        response = self.admin.getresponse()
        answer: Json = json.load(response)
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {answer}")
        return answer

    def create(self, plural: str, kind: str, namespace: str, name: str, spec: Json) -> None:
        place = f"/namespaces/{namespace}" if namespace else ""
        manifest = {"apiVersion": "kuberein.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        self.api("POST", f"{GROUP}{place}/{plural}", manifest)

    def agent(self, namespace: str, name: str, budget: Json | None = None) -> str:
        """Make an account with a Mandate for everything, and return its token."""
        accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        self.api("POST", accounts, {"metadata": {"name": name}})
        terms = {"service_account": name, "allowed": {}, "valid": {"until": "2099-01-01T00:00:00Z"}}
        self.create("mandates", "Mandate", namespace, name, {**terms, "budget": budget} if budget else terms)
        return str(
            self.api("POST", f"{accounts}/{name}/token", {"spec": {"audiences": ["kuberein"]}})["status"]["token"]
        )

    def start(self, pinned: bool = False) -> None:
        """Start both processes, and wait until the webhook is ready."""
        files = ["--tls-cert", "server.crt", "--tls-key", "server.key", "--record", "record.jsonl"]
        for name, flags in [("operator", []), ("webhook", ["--listen", self.address, *files])]:
            command = [self.binary, name, f"--as=system:serviceaccount:kuberein-system:kuberein-{name}", *flags]
            pin = ["taskset", "-c", SERVER_CORE] if pinned and name == "webhook" else []
            self.processes[name] = subprocess.Popen([*pin, *command], cwd=self.folder, env=self.environment)
        until(self.is_ready)

    def is_ready(self) -> bool:
        with contextlib.closing(self.connect(self.address)) as connection, contextlib.suppress(OSError):
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        return False

    def stop(self) -> None:
        for process in self.processes.values():
            process.kill()
            process.wait()

    def writes(self, resources: str) -> float:
        """How many the API server has taken so far, of the resources that match a regex."""
        self.admin.request("GET", "/metrics")
        series = (
            rf'^apiserver_request_total{{.*resource="(?:{resources})".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*}} (\S+)'
        )
        return sum(map(float, re.findall(series, self.admin.getresponse().read().decode(), re.MULTILINE)))


class Agent:
    def __init__(self, cluster: Cluster, token: str) -> None:
        self.connection, self.headers = cluster.connect(cluster.address), {"Authorization": f"Bearer {token}"}

    def propose(self, name: str) -> Json:
        body = json.dumps({"action": {"kind": "custom", "name": name, "target": "t"}})
        self.connection.request("POST", "/v1/proposals", body, self.headers)
        return dict(json.load(self.connection.getresponse()))

    def gets(self, name: str, decision: str) -> bool:
        return bool(self.propose(name).get("effective_decision") == decision)


def rule(rule_id: str, action: str, verdict: str = "BLOCK") -> Json:
    return {"rule_id": rule_id, "name": "n", "message": "m", "verdict": verdict, "applies_to": {"name_globs": [action]}}


@contextlib.contextmanager
def throwaway(binary: str) -> Iterator[Cluster]:
    script = str(REPOSITORY / "e2e/scripts/control-plane")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as clean_up:
        subprocess.run([script, "up", name], check=True, stdout=subprocess.DEVNULL)
        clean_up.callback(subprocess.run, [script, "down", name])
        cluster = Cluster(binary, pathlib.Path(name))
        clean_up.callback(cluster.stop)
        parts = " ".join(f"-s templates/{part}.yaml" for part in ("crds", "accounts", "roles", "guard"))
        install = f"""kubectl create namespace kuberein-system
            helm template charts/kuberein -n kuberein-system {parts} | kubectl apply -f -
            kubectl wait --for condition=Established crd --all"""
        subprocess.run(
            ["sh", "-ec", install], check=True, cwd=REPOSITORY, env=cluster.environment, stdout=subprocess.DEVNULL
        )
        yield cluster
