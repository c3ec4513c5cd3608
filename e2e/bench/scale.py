"""Namespaces of 10 rules each over a 1,000-rule baseline, on a real API server: scale.py BINARY"""

import json
import random
import sys
import time

import workload
from cluster import GROUP, Agent, Cluster, rule, throwaway
from goals import profile, report
from harness import mebibytes, until
from workload import Json

OURS = (
    "policies|clusterpolicies|policybundles|policyrevisions|mandates|approvals|usages|histories|counters|stops"
    "|events|secrets|configmaps"
)
SAMPLES = 40
REST_SECONDS = 15


def tenant_rules(namespace: int, extra: str) -> Json:
    r = random.Random(namespace)
    rules = [{**workload.rule(r, 20 + i, 10), "rule_id": f"TEN-{i:02}"} for i in range(9)]
    return {"rules": [*rules, rule("TEN-09", f"{extra}-{namespace}")]}


def settle(cluster: Cluster) -> None:
    """Until a second passes with no write."""
    before = -1.0
    while (now := cluster.writes(OURS.replace("|events", ""))) != before:
        before = now
        time.sleep(1)


def enforced(cluster: Cluster, agent: Agent, path: str, spec: Json, action: str) -> tuple[float, float]:
    """The seconds from the start of the write, and how many of them the API server took to answer it."""
    began = time.monotonic()
    cluster.api("PATCH", GROUP + path, {"spec": spec})
    written = time.monotonic()
    until(lambda: agent.gets(action, "BLOCK"))
    return time.monotonic() - began, written - began


def measure(cluster: Cluster, namespaces: int) -> list[str]:
    workload.write(1_000, cluster.folder / "workload", "public")
    baseline = [json.loads(line[2:]) for line in (cluster.folder / "workload/rules.yaml").read_text().splitlines()]
    cluster.create("clusterpolicies", "ClusterPolicy", "", "base", {"rules": baseline})
    for n in range(namespaces):
        cluster.api("POST", "/api/v1/namespaces", {"metadata": {"name": f"t{n}"}})
        cluster.create("policies", "Policy", f"t{n}", "own", tenant_rules(n, "first"))
    sampled = random.Random(0).sample(range(namespaces), SAMPLES)
    agents = {n: Agent(cluster, cluster.agent(f"t{n}", "bot")) for n in sampled}
    cluster.start()
    settle(cluster)
    peaks = {name: mebibytes(process.pid, "VmHWM") for name, process in cluster.processes.items()}

    # Until a change made at the start is enforced, which takes both processes.
    cluster.stop()
    began, last = time.monotonic(), sampled[0]
    cluster.api("PATCH", f"{GROUP}/namespaces/t{last}/policies/own", {"spec": tenant_rules(last, "cold")})
    cluster.start()
    until(lambda: agents[last].gets(f"cold-{last}", "BLOCK"))
    cold_start = time.monotonic() - began
    settle(cluster)

    tenant = sorted(
        enforced(cluster, agent, f"/namespaces/t{n}/policies/own", tenant_rules(n, "second"), f"second-{n}")[0]
        for n, agent in agents.items()
    )

    def change_baseline(turn: int) -> tuple[float, float]:
        spec = {"rules": [*baseline, rule("TOP-01", f"top{turn}")]}
        return enforced(cluster, agents[last], "/clusterpolicies/base", spec, f"top{turn}")

    platform = []
    for turn in range(3):
        platform.append(change_baseline(turn))
        settle(cluster)
    if namespaces == 1_000:
        pids, (slowest, write) = [it.pid for it in cluster.processes.values()], (it * 1000 for it in max(platform))
        what = "A change to a 1,000-rule baseline, among 1,000 namespaces"
        report(
            what,
            f"{slowest:.0f} ms, of which the write itself {write:.0f}",
            "250 ms",
            slowest <= 250,
            lambda: profile(lambda: change_baseline(3), *pids),
        )
        settle(cluster)
    # The Events for the proposals above are written at a bounded rate.
    time.sleep(20)
    writes = cluster.writes(OURS)
    time.sleep(REST_SECONDS)
    memory = [f"{max(peaks[name], mebibytes(it.pid, 'VmHWM')):.0f} MiB" for name, it in cluster.processes.items()]
    p95, at_rest = tenant[SAMPLES * 95 // 100 - 1], cluster.writes(OURS) - writes
    return [
        f"{p95 * 1000:.0f} ms",
        f"{max(platform)[0] * 1000:.0f} ms",
        f"{cold_start:.1f} s",
        *memory,
        f"{at_rest:.0f}",
    ]


def main(binary: str) -> None:
    print("\n| Namespaces | Tenant change, p95 | Baseline change | Cold start | Operator | Webhook | Writes at rest |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for namespaces in (100, 1_000):
        with throwaway(binary) as cluster:
            print(f"| {namespaces:,} | {' | '.join(measure(cluster, namespaces))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
