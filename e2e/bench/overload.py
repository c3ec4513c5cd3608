"""Memory and fairness under costly traffic, in a cluster: overload.py BINARY"""

import collections
import concurrent.futures
import contextlib
import dataclasses
import json
import random
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from cluster import GROUP, REPOSITORY, Agent, Cluster, rule, throwaway
from goals import report
from harness import mebibytes, until

MOST_MEBIBYTES = 512
MOST_MILLISECONDS = 20
SECONDS = 6
ACCOUNTS = 50
TEAMS = 10
FORM = b"&".join(b"%x=" % number for number in range(150_000))
FORM_TYPE = "application/x-www-form-urlencoded"


@dataclasses.dataclass
class Sender:
    """One connection, which posts the same body again and again."""

    token: str
    body: bytes
    path: str = "/v1/authz"
    content_type: str = "application/json"

    def post(self, cluster: Cluster, stop: threading.Event) -> collections.Counter[str]:
        forwarded = {"Method": "POST", "Proto": "https", "Host": "api.example.com:8443", "Uri": "/rows"}
        headers = {"Authorization": f"Bearer {self.token}", **{f"X-Forwarded-{k}": v for k, v in forwarded.items()}}
        headers["Content-Type"] = self.content_type
        outcomes: collections.Counter[str] = collections.Counter()
        with contextlib.closing(cluster.connect(cluster.address)) as connection:
            while not (stop.is_set() and outcomes):
                connection.request("POST", self.path, self.body, headers)
                response = connection.getresponse()
                is_refused = b"could not judge" in response.read() or response.status not in (200, 403)
                outcomes["refused" if is_refused else "decided"] += 1
        return outcomes


@contextlib.contextmanager
def sending(cluster: Cluster, senders: list[Sender]) -> Iterator[collections.Counter[str]]:
    """The counts are filled in at the end."""
    stop = threading.Event()
    outcomes: collections.Counter[str] = collections.Counter()
    with concurrent.futures.ThreadPoolExecutor(len(senders)) as pool:
        running = [pool.submit(sender.post, cluster, stop) for sender in senders]
        try:
            yield outcomes
        finally:
            stop.set()
        for it in running:
            outcomes.update(it.result())


def rows(size: int, row: str = '{"id":1,"ok":true}') -> bytes:
    return f"[{','.join([row] * (size // (len(row) + 1)))}]".encode()


def command(text: str) -> bytes:
    action = {"kind": "shell", "name": "bash", "target": "cwd:/", "params_redacted": {"command": text}}
    return json.dumps({"action": action}).encode()


def prepare(cluster: Cluster) -> dict[str, list[str]]:
    """Enforce the baseline and one tenant's costly rules. Return tokens by namespace, and all teams' as `many`."""
    baseline = "helm template charts/kuberein-policies --set approvers={leads} | kubectl apply -f -"
    subprocess.run(
        ["sh", "-ec", baseline], check=True, cwd=REPOSITORY, env=cluster.environment, stdout=subprocess.DEVNULL
    )
    counts = {"costly": 4, "quiet": 1, **{f"team{n}": ACCOUNTS // TEAMS for n in range(TEAMS)}}
    for namespace in counts:
        cluster.api("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    field = "action.params_redacted.command"
    patterns = [rf"(?s)\b[a-z].{{0,150}}[0-9]{{{9 + n}}}\b" for n in range(70)]
    costly = [{**rule(f"OWN-{n:02}", "*"), "when": {"field": field, "regex": it}} for n, it in enumerate(patterns)]
    cluster.create("policies", "Policy", "costly", "own", {"rules": costly})
    tokens = {it: [cluster.agent(it, f"bot{n}") for n in range(count)] for it, count in counts.items()}
    tokens["many"] = [token for n in range(TEAMS) for token in tokens[f"team{n}"]]
    cluster.start()
    until(lambda: cluster.api("GET", f"{GROUP}/namespaces/costly/policies/own").get("status", {}).get("rules") == 70)
    return tokens


def memory(cluster: Cluster, tokens: dict[str, list[str]]) -> None:
    r, many = random.Random("public"), tokens["many"]
    prose = " ".join("".join(r.choices("abcdefgh0123", k=r.randint(1, 6))) for _ in range(1800))
    loads = {
        "One account, 63 KB of rows on 200 connections": [Sender(many[0], rows(63_000))] * 200,
        "50 accounts, 1 MiB of rows each": [Sender(it, rows(2**20 - 100)) for it in many],
        "50 accounts, 1 MiB of the smallest objects each": [Sender(it, rows(2**20 - 100, '{"":0}')) for it in many],
        "50 accounts, 1 MiB of form fields each": [Sender(it, FORM, content_type=FORM_TYPE) for it in many],
        "70 costly regexes, 8 KB on 4 connections": [
            Sender(it, command(prose), "/v1/proposals") for it in tokens["costly"]
        ],
    }
    print(f"\n| Load | Peak memory, to stay under {MOST_MEBIBYTES} MiB | Decided | Refused |\n|---|--:|--:|--:|")
    for name, senders in loads.items():
        cluster.stop()
        cluster.start()
        with sending(cluster, senders) as outcomes:
            time.sleep(SECONDS)
        peak = mebibytes(cluster.processes["webhook"].pid, "VmHWM")
        miss = " (miss)" if peak >= MOST_MEBIBYTES else ""
        print(f"| {name} | {peak:.0f} MiB{miss} | {outcomes['decided']:,} | {outcomes['refused']:,} |", flush=True)
        report(f"Peak memory: {name}", f"{peak:.0f} MiB", f"{MOST_MEBIBYTES} MiB", not miss)


def latencies(agent: Agent, body: bytes) -> list[float]:
    took, end = [], time.monotonic() + SECONDS
    while (began := time.monotonic()) < end:
        agent.connection.request("POST", "/v1/proposals", body, agent.headers)
        if json.load(agent.connection.getresponse()).get("effective_decision") != "ALLOW":
            sys.exit("the bystander was refused")
        took.append((time.monotonic() - began) * 1000)
        time.sleep(0.005)
    return took


def fairness(cluster: Cluster, tokens: dict[str, list[str]]) -> None:
    bystander = Agent(cluster, tokens["quiet"][0])
    until(lambda: bystander.gets("work", "ALLOW"))
    large = command(f"echo café; grep -rn timeout {'config/settings.yaml ' * 14}| sort\n" * 3_000)
    commands = [Sender(tokens["many"][0], large, "/v1/proposals")]
    objects = [Sender(it, rows(2**20 - 100)) for it in tokens["many"][:4]]
    small, script = command("ls"), command("cat > a.js <<'E'\n" + "if (x) { y(a, b) }\n" * 420 + "E")
    loads = [
        ("`ls`, alone", small, []),
        ("`ls`, beside one connection sending 1 MiB commands", small, commands),
        ("8 KB of code, alone", script, []),
        ("8 KB of code, beside four sending 1 MiB of rows", script, objects),
    ]
    print(f"\n| A bystander sending | p50 | p99, to stay under {MOST_MILLISECONDS} ms |\n|---|--:|--:|")
    for name, body, senders in loads:
        with sending(cluster, senders) if senders else contextlib.nullcontext():
            took = latencies(bystander, body)
        p99 = statistics.quantiles(took, n=100)[-1]
        miss = " (miss)" if p99 >= MOST_MILLISECONDS else ""
        print(f"| {name} | {statistics.median(took):.1f} ms | {p99:.1f} ms{miss} |", flush=True)
        report(f"A bystander's p99: {name}", f"{p99:.1f} ms", f"{MOST_MILLISECONDS} ms", not miss)

    for agent in [Agent(cluster, token) for token in tokens["many"]]:
        for number in range(20):
            agent.propose(f"work{number}")
    bystander.connection.request("POST", "/v1/proposals", command("rm -rf /"), bystander.headers)
    bystander.connection.getresponse().read()
    blocked = "/apis/events.k8s.io/v1/namespaces/quiet/events?fieldSelector=reason=Blocked"
    waited = until(lambda: cluster.api("GET", blocked)["items"])
    print(f"\nBehind {ACCOUNTS * 20:,} `Allowed` Events of other accounts, a `Blocked` one came after {waited:.1f} s.")


def main(binary: str) -> None:
    with throwaway(binary) as cluster:
        tokens = prepare(cluster)
        fairness(cluster, tokens)
        memory(cluster, tokens)


if __name__ == "__main__":
    main(sys.argv[1])
