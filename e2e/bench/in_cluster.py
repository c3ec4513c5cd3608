"""The cluster path beside `serve`, budgets, limits and approvals: in_cluster.py BINARY [SOAK_SECONDS]

With SOAK_SECONDS it only keeps a mixed load on both processes for that long, and prints their memory.
"""

import base64
import contextlib
import functools
import json
import pathlib
import statistics
import subprocess
import sys
import time

import commands
import workload
from cluster import GROUP, REPOSITORY, Agent, Cluster, rule, throwaway
from goals import profile, report
from harness import in_turns, load, mebibytes, recording, running, until
from workload import Json

SECONDS = 8
LIMITED_GOAL = 2_000


def prepare(cluster: Cluster) -> pathlib.Path:
    """Enforce the 1,000-rule workload, and return proposals for it."""
    folder = cluster.folder / "workload"
    workload.write(1_000, folder, "public")
    # A verdict that asks calls the API server, and `serve` has nothing to compare with that.
    text = (folder / "rules.yaml").read_text().replace('"REQUIRE_APPROVAL"', '"BLOCK"')
    (folder / "rules.yaml").write_text(text)
    cluster.create(
        "clusterpolicies", "ClusterPolicy", "", "base", {"rules": [json.loads(line[2:]) for line in text.splitlines()]}
    )
    # Otherwise a claim of a stricter environment would have each decided twice.
    proposals = [json.loads(line) for line in (folder / "proposals.jsonl").read_text().splitlines()]
    lines = [json.dumps({**it, "context": {**it["context"], "environment": "prod"}}) + "\n" for it in proposals]
    (folder / "proposals.jsonl").write_text("".join(lines))
    asking = {**rule("ASK-01", "ask*", "REQUIRE_APPROVAL"), "approval": {"approvers": ["system:masters"]}}
    cluster.create("policies", "Policy", "default", "own", {"rules": [asking]})
    rate = {**rule("PAY-01", "refund"), "limit": {"max": 10**12, "per": "1h"}}
    total = {**rule("PAY-02", "refund"), "limit": {"sum": "action.params_redacted.amount", "max": 10**12, "per": "24h"}}
    sequence = {**rule("PAY-03", "mail"), "after": {"within": "8h", "applies_to": {"name_globs": ["payroll"]}}}
    cluster.create(
        "policies", "Policy", "default", "limits", {"service_account": "limited", "rules": [rate, total, sequence]}
    )
    cluster.start(pinned=True)
    return folder / "proposals.jsonl"


def approve_to_wake(cluster: Cluster, agent: Agent, name: str) -> float:
    approval = agent.propose(name)["approval"]
    agent.connection.request("GET", approval["poll"] + "?wait=30s", headers=agent.headers)
    time.sleep(0.02)
    decision: Json = {"spec": {"decisions": {"tenant": {"verdict": "approve", "by": "admin"}}}}
    began = time.monotonic()
    cluster.api("PATCH", f"{GROUP}/namespaces/default/approvals/{approval['approval_id']}", decision)
    status = json.load(agent.connection.getresponse())["status"]
    took = time.monotonic() - began
    if status != "approved" or not agent.gets(name, "ALLOW"):
        sys.exit(f"the approval did not work: {status}")
    return took


def measure(cluster: Cluster, bodies: pathlib.Path, token: str, funded: str) -> None:
    url = f"https://{cluster.address}/v1/proposals"
    serve = [cluster.binary, "serve", "-p", str(bodies.with_name("rules.yaml")), *recording(bodies.parent), "--listen"]
    with running(lambda at: [*serve, at]) as (address, _):
        both = in_turns(
            [lambda: load(f"http://{address}/v1/proposals", bodies, 32, 1), lambda: load(url, bodies, 32, 1, token)]
        )
    plain, rate = (figures["rate"] for figures in both)
    pid = cluster.processes["webhook"].pid
    profiled = functools.partial(profile, lambda: load(url, bodies, 32, 2, token), pid)
    report("The cluster path", f"{rate / plain:.0%}", "80% of `serve`", rate / plain >= 0.8, profiled)
    events, began = cluster.writes("events"), time.monotonic()
    load(url, bodies, 32, SECONDS, token)
    event_rate = (cluster.writes("events") - events) / (time.monotonic() - began)
    budgeted = load(url, bodies, 32, SECONDS, funded)["rate"]
    agent = Agent(cluster, token)
    wakes = sorted(approve_to_wake(cluster, agent, f"ask{n}") * 1000 for n in range(40))
    print(f"""
| In a cluster, 1,000 rules | |
|---|--:|
| Decisions a second: TLS, token, Mandate, Events | {rate:,.0f} |
| The same from `serve` | {plain:,.0f} ({rate / plain:.0%}) |
| Event writes a second meanwhile | {event_rate:.1f} |
| Decisions a second charged to one Mandate | {budgeted:,.0f} |
| Approve to wake: median, slowest of 40 | {statistics.median(wakes):.0f} ms, {wakes[-1]:.0f} ms |""")


def measure_limits(cluster: Cluster, bodies: pathlib.Path, plain: str, limited: str) -> None:
    url = f"https://{cluster.address}/v1/proposals"

    def rate_of(name: str) -> float:
        action = {"kind": "mcp_tool", "name": name, "target": "t", "params_redacted": {"amount": 19.99}}
        bodies.with_name("one.jsonl").write_text(json.dumps({"action": action}) + "\n")
        return float(load(url, bodies.with_name("one.jsonl"), 32, SECONDS, limited)["rate"])

    without, outside = in_turns([lambda: load(url, bodies, 32, 1, plain), lambda: load(url, bodies, 32, 1, limited)])
    writes = cluster.writes("counters")
    counted, checked = rate_of("refund"), rate_of("mail")
    report(
        "Decisions under two limits, for one account",
        f"{counted:,.0f} a second",
        f"{LIMITED_GOAL:,}",
        counted >= LIMITED_GOAL,
    )
    stops = sorted(stop_to_block(cluster, Agent(cluster, plain)) * 1000 for _ in range(20))
    print(f"""| Decisions a second under two limits, for one account | {counted:,.0f} |
| Decisions a second that an `after` must check | {checked:,.0f} |
| Outside those rules' scope, against an account with none | {outside["rate"] / without["rate"]:.0%}, {writes:.0f} writes |
| Stop to block: median, slowest of 20 | {statistics.median(stops):.0f} ms, {stops[-1]:.0f} ms |""")


def measure_admission(cluster: Cluster) -> None:
    """Two accounts make the same write in turns, and only one of them is an agent."""
    values = "agents.serviceAccounts={default/plain}"
    helm = [
        "helm",
        "template",
        "charts/kuberein",
        "-s",
        "templates/admission.yaml",
        "--set",
        values,
        "-n",
        "kuberein-system",
    ]
    rendered = subprocess.check_output(helm, cwd=REPOSITORY)
    as_json = ["kubectl", "create", "--dry-run=client", "-o", "json", "-f", "-"]
    registration = json.loads(subprocess.check_output(as_json, input=rendered, env=cluster.environment))
    for it in registration["webhooks"]:
        url, ca = (
            f"https://{cluster.address}{it['clientConfig']['service'].get('path', '/')}",
            cluster.folder / "ca.crt",
        )
        it["clientConfig"] = {"url": url, "caBundle": base64.b64encode(ca.read_bytes()).decode()}
    cluster.api("POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", registration)
    maps = "/api/v1/namespaces/default/configmaps"
    cluster.api("POST", maps, {"metadata": {"name": "bench"}})

    def write(account: str) -> float:
        began, user = time.monotonic(), f"system:serviceaccount:default:{account}"
        headers = {"Impersonate-User": user, "Impersonate-Group": "system:masters"}
        cluster.api("PATCH", f"{maps}/bench", {"data": {"at": str(began)}}, headers)
        return (time.monotonic() - began) * 1000

    def is_judged() -> bool:
        (cluster.folder / "record.jsonl").write_text("")
        with contextlib.suppress(RuntimeError):
            write("plain")
        return "k8s.update.configmaps" in (cluster.folder / "record.jsonl").read_text()

    until(is_judged)
    turns = [(write("other"), write("plain")) for _ in range(1000)]
    without, judged = (statistics.median(times) for times in zip(*turns, strict=True))
    print(f"| A write to the API server, without and with admission | {without:.2f} ms, {judged:.2f} ms |")
    profiled = functools.partial(
        profile, lambda: [write("plain") for _ in range(500)], cluster.processes["webhook"].pid
    )
    report("What admission adds to a write", f"{judged - without:.2f} ms", "1 ms", judged - without < 1, profiled)


def stop_to_block(cluster: Cluster, agent: Agent) -> float:
    until(lambda: agent.gets("anything", "ALLOW"))
    began = time.monotonic()
    cluster.create("stops", "Stop", "default", "bench", {"reason": "r"})
    until(lambda: agent.gets("anything", "BLOCK"))
    took = time.monotonic() - began
    cluster.api("DELETE", f"{GROUP}/namespaces/default/stops/bench")
    return took


def soak(cluster: Cluster, bodies: pathlib.Path, tokens: list[str], seconds: int) -> None:
    print("| Minute | Decisions | Webhook | Operator |\n|--:|--:|--:|--:|")
    # Beside the synthetic rules and proposals: the baseline, agents' commands, and actions that limits count.
    install = "helm template charts/kuberein-policies | sed s/REQUIRE_APPROVAL/BLOCK/ | kubectl apply -f -"
    subprocess.run(
        ["sh", "-ec", install], check=True, cwd=REPOSITORY, env=cluster.environment, stdout=subprocess.DEVNULL
    )
    actions = [commands.proposal(it)["action"] for it in commands.everyday() + commands.heredocs(100)]
    actions += [
        {"kind": "mcp_tool", "name": it, "target": "t", "params_redacted": {"amount": 1}}
        for it in ["refund", "mail"] * 20
    ]
    bodies.write_text(bodies.read_text() + "".join(json.dumps({"action": it}) + "\n" for it in actions))
    began, decisions, turn, minute = time.monotonic(), 0, 0, 0
    while time.monotonic() - began < seconds:
        turn += 1
        decisions += load(f"https://{cluster.address}/v1/proposals", bodies, 32, 2, tokens[turn % len(tokens)])[
            "requests"
        ]
        approve_to_wake(cluster, Agent(cluster, tokens[0]), f"ask{turn}")
        stop_to_block(cluster, Agent(cluster, tokens[0]))
        until(lambda: Agent(cluster, tokens[0]).gets("anything", "ALLOW"))
        cluster.create("policies", "Policy", "default", f"p{turn}", {"rules": [rule(f"SOAK-{turn:02}", "x")]})
        if turn > 1:
            cluster.api("DELETE", f"{GROUP}/namespaces/default/policies/p{turn - 1}")
        (cluster.folder / "record.jsonl").write_text("")
        if (time.monotonic() - began) // 60 > minute:
            minute += 1
            memory = [f"{mebibytes(cluster.processes[name].pid, 'VmRSS'):.0f} MiB" for name in ("webhook", "operator")]
            print(f"| {minute} | {decisions:,} | {' | '.join(memory)} |", flush=True)


def main(binary: str, soak_seconds: str = "") -> None:
    with throwaway(binary) as cluster:
        token, funded = cluster.agent("default", "plain"), cluster.agent("default", "funded", {"steps": 10**12})
        limited = cluster.agent("default", "limited")
        bodies, agent = prepare(cluster), Agent(cluster, token)
        until(lambda: "message" not in (agent.propose("ask").get("approval") or {"message": ""}))
        if soak_seconds:
            soak(cluster, bodies, [token, funded, limited], int(soak_seconds))
        else:
            measure(cluster, bodies, token, funded)
            measure_limits(cluster, bodies, token, limited)
            measure_admission(cluster)


if __name__ == "__main__":
    main(*sys.argv[1:])
