"""Measure `kuberein serve` beside OPA on one workload: versus_opa.py BINARY [SEED]

Each server gets one core and wrk gets another. Before anything is timed, both must give the same
decision, with the same rules firing, for every proposal.
"""

import contextlib
import dataclasses
import functools
import http.client
import json
import pathlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import workload
from goals import profile, report
from harness import in_turns, load, mebibytes, recording, running

WORKLOADS = [(50, True), (1_000, True), (10_000, True), (1_000, False)]
CONNECTIONS = 32
GOAL = 10


@dataclasses.dataclass
class Server:
    name: str
    command: Callable[[str], list[str]]
    health: str
    path: str
    wrap: Callable[[str], str]
    verdict_key: str


@dataclasses.dataclass
class Started:
    name: str
    url: str
    bodies: pathlib.Path
    pid: int
    seconds: float
    answers: list[tuple[str, list[str]]]


def servers(binary: str, folder: pathlib.Path) -> list[Server]:
    opa = ["opa", "run", "--server", "--skip-version-check", "--log-level=error", str(folder / "policy.rego")]
    kuberein = [binary, "serve", "-p", str(folder / "rules.yaml"), *recording(folder)]
    return [
        Server(
            "OPA",
            lambda at: [*opa, "--addr", at],
            "/health",
            "/v1/data/agents/verdict",
            lambda body: f'{{"input": {body}}}',
            "result",
        ),
        Server(
            "Kuberein", lambda at: [*kuberein, "--listen", at], "/readyz", "/v1/proposals", lambda body: body, "verdict"
        ),
    ]


def answers(server: Server, address: str, bodies: list[str]) -> Iterator[tuple[str, list[str]]]:
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        for body in bodies:
            connection.request("POST", server.path, body)
            verdict = json.load(connection.getresponse())[server.verdict_key]
            yield verdict["decision"], sorted({hit["rule_id"] for hit in verdict["hits"]} - {"AG-DEF-001"})


@contextlib.contextmanager
def started(server: Server, folder: pathlib.Path) -> Iterator[Started]:
    bodies = [server.wrap(line) for line in (folder / "proposals.jsonl").read_text().splitlines()]
    file = folder / f"{server.name}.jsonl"
    file.write_text("\n".join(bodies) + "\n")
    began = time.monotonic()
    with running(server.command, server.health) as (address, pid):
        seconds, url = time.monotonic() - began, f"http://{address}{server.path}"
        yield Started(server.name, url, file, pid, seconds, list(answers(server, address, bodies)))


def memory(pid: int) -> str:
    return (
        f"heap and stacks {mebibytes(pid, 'RssAnon'):.0f} MiB, the program's code {mebibytes(pid, 'RssFile'):.0f} MiB"
    )


def compare(rules: str, both: list[Started]) -> None:
    if both[0].answers != both[1].answers:
        sys.exit(f"the two disagree at {rules} rules")
    busy, single = (
        in_turns([functools.partial(load, it.url, it.bodies, connections, 1) for it in both])
        for connections in (CONNECTIONS, 1)
    )
    for it, many, one in zip(both, busy, single, strict=True):
        ratio = many["rate"] / busy[0]["rate"]
        print(
            f"| {rules} | {it.name} | {many['rate']:,.0f} | {ratio:.1f}x "
            f"| {one['p50']} µs | {one['p99']} µs | {mebibytes(it.pid, 'VmHWM'):.0f} MiB | {it.seconds:.2f} s |",
            flush=True,
        )
    (opa, own), ratio = both, busy[1]["rate"] / busy[0]["rate"]
    profiled = functools.partial(profile, functools.partial(load, own.url, own.bodies, CONNECTIONS, 2), own.pid)
    report(f"{rules} synthetic rules", f"{ratio:.1f}x", "10x OPA", ratio >= GOAL, profiled)
    if rules != "50":
        share = single[1]["p99"] / single[0]["p99"]
        report(f"{rules} synthetic rules, p99", f"{share:.0%}", "10% of OPA's", share <= 0.1, lambda: "as above")
    if rules == "10,000":
        share = mebibytes(own.pid, "VmHWM") / mebibytes(opa.pid, "VmHWM")
        report(
            f"{rules} synthetic rules, memory", f"{share:.0%}", "25% of OPA's", share <= 0.25, lambda: memory(own.pid)
        )


def main(binary: str, seed: str = "public") -> None:
    print("| Rules | Server | Decisions a second | Against OPA | p50 | p99 | Peak memory | Start |")
    print("|--:|---|--:|--:|--:|--:|--:|--:|")
    for size, is_scoped in WORKLOADS:
        with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
            folder = pathlib.Path(name)
            workload.write(size, folder, seed, is_scoped)
            both = [stack.enter_context(started(server, folder)) for server in servers(binary, folder)]
            compare(f"{size:,}" if is_scoped else f"{size:,} unscoped", both)


if __name__ == "__main__":
    main(*sys.argv[1:])
