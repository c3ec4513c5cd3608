"""Give a binary typical work, for the profile by which a release is optimised: train.py BINARY [REQUESTS]

The compiler makes what runs here fast, and the rest small. It needs nothing but Python, and listens only on loopback.
"""

import concurrent.futures
import contextlib
import http.client
import itertools
import json
import os
import pathlib
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import workload
from actions import REPOSITORY, ROUTES, everyday, heredoc, hook_event
from workload import Json

CONNECTIONS = 16
HEADERS = {"Content-Type": "application/json", "X-Forwarded-Proto": "http", "X-Kuberein-Human": "h"}
# A path, and a body unless it is a GET.
Request = tuple[str, Json | None]


@contextlib.contextmanager
def serving(binary: str, flags: list[str]) -> Iterator[str]:
    """Yield the address. The server is stopped gently, since it writes its profile as it exits."""
    command = [binary, "serve", *flags, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"listening for proposals on (\S+)", line) for line in server.stderr or [])
            listening = next(filter(None, found), None) or sys.exit(f"{command} did not start")
            yield listening[1]
        finally:
            server.terminate()
            _, log = server.communicate()
    if server.returncode != 0:
        sys.exit(f"{command} failed: {log}")


def send(address: str, requests: list[Request], count: int) -> None:
    chosen = random.Random("training").choices(requests, k=count)

    def on_one_connection(first: int) -> None:
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            for path, body in chosen[first::CONNECTIONS]:
                encoded = None if body is None else json.dumps(body, ensure_ascii=False).encode()
                connection.request("POST" if encoded else "GET", path, encoded, HEADERS)
                response = connection.getresponse()
                answer = response.read()
                # The last two are an approval that is wanted, and a gateway's BLOCK.
                if response.status not in (200, 202, 403):
                    sys.exit(f"{path} answered {response.status}: {answer!r}")

    with concurrent.futures.ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(on_one_connection, range(CONNECTIONS)))


def agents_requests() -> list[Request]:
    files = itertools.chain(*(REPOSITORY.glob(it) for it in ["examples/**/*.yaml", "crates/console/**/*.html"]))
    commands = everyday() + [heredoc(str(it.relative_to(REPOSITORY))) for it in sorted(files)]
    actions: list[Json] = [
        *(
            {"kind": "mcp_tool", "name": "pg.query", "target": "db:a", "params_redacted": {"sql": it}}
            for it in everyday("sql")
        ),
        *({"kind": "mcp_tool", "name": "fs.read_file", "target": it} for it in everyday("mcp_tool fs.read_file")),
        *({"kind": "http", "name": "GET", "target": it} for it in everyday("http GET")),
    ]
    rows = {"rows": [{"id": n, "name": "Größe", "ok": True} for n in range(100)]}
    return [
        *((path, wrap(it)) for path, wrap in ROUTES.items() for it in commands),
        *(("/v1/proposals", {"principal": {"human_hash": "h"}, "action": it}) for it in actions),
        *[("/v1/authz/rows", rows)] * 10,
        # The benchmarks compare with it, so it must gain too.
        *[("/healthz", None)] * len(commands),
    ]


def main(binary: str, requests: str = "60000") -> None:
    def run(*arguments: str, given: bytes = b"") -> None:
        subprocess.run([binary, *arguments], input=given, stdout=subprocess.DEVNULL, check=True)

    count = int(requests)
    with tempfile.TemporaryDirectory() as name:
        folder, baseline = pathlib.Path(name), ["-p", "builtin:baseline"]
        # So that it can't reach the cluster, the webhook or the state of whoever is building.
        for variable in os.environ.keys() - {"LLVM_PROFILE_FILE"}:
            del os.environ[variable]
        os.environ["HOME"] = name
        with serving(binary, [*baseline, "--record", f"{name}/commands.jsonl"]) as address:
            send(address, agents_requests(), count)
        run("test", *baseline)
        for command in everyday()[: count // 1000 + 1]:
            run("hook", "claude-code", *baseline, given=json.dumps(hook_event(command)).encode())

        workload.write(1_000, folder, "training")
        rules, record = f"{name}/rules.yaml", f"{name}/record.jsonl"
        proposals = (folder / "proposals.jsonl").read_text().splitlines()
        caller = ["-n", "shop", "--service-account", "bot"]
        with serving(binary, ["-p", rules, *caller, "--record", record, "--record-params"]) as address:
            send(address, [("/v1/proposals", json.loads(it)) for it in proposals], count // 3)
        run("log", record)
        run("log", record, "-o", "json")
        run("report", record, "-p", rules)
        run("diff", "--from", "builtin:baseline", "--to", rules, record)
        run("suggest", record, "--caller", "shop/bot")


if __name__ == "__main__":
    main(*sys.argv[1:])
