"""Starting a server on one core, and loading it from another."""

import contextlib
import http.client
import json
import os
import pathlib
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence

from workload import Json

ROUNDS = 9
SERVER_CORE, LOAD_CORE = (str(core) for core in sorted(os.sched_getaffinity(0))[:2])


@contextlib.contextmanager
def running(command: Callable[[str], list[str]], health: str = "/readyz") -> Iterator[tuple[str, int]]:
    """Yield the address and process id once the server is ready."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    pinned = ["taskset", "-c", SERVER_CORE, *command(address)]
    with subprocess.Popen(pinned, env={**os.environ, "RUST_LOG": "warn"}) as process:
        try:
            while not is_ready(address, health):
                if process.poll() is not None:
                    sys.exit(f"{pinned} did not start")
                time.sleep(0.005)
            yield address, process.pid
        finally:
            process.kill()


def recording(folder: pathlib.Path) -> list[str]:
    """The flags for a signed record in `folder`, whose public key is then public.pem."""
    key = ["-algorithm", "ec", "-pkeyopt", "group:P-256", "-out", "key.pem", "-outpubkey", "public.pem"]
    subprocess.run(["openssl", "genpkey", *key], cwd=folder, check=True)
    return ["--record", str(folder / "record.jsonl"), "--record-key", str(folder / "key.pem")]


def is_ready(address: str, path: str) -> bool:
    with contextlib.closing(http.client.HTTPConnection(address)) as connection, contextlib.suppress(OSError):
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False


def mebibytes(pid: int, measure: str) -> float:
    """`measure` is VmRSS for now, or VmHWM for the peak."""
    (kib,) = re.findall(rf"{measure}:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


def until(is_done: Callable[[], object]) -> float:
    """Return the seconds that it took."""
    began = time.monotonic()
    while not is_done():
        if time.monotonic() - began > 300:
            sys.exit("gave up waiting")
        time.sleep(0.002)
    return time.monotonic() - began


def load(
    url: str, bodies: pathlib.Path | None, connections: int, seconds: int, token: str = "", refusals: float = 0
) -> Json:
    """Post each line of `bodies` in turn or, without it, GET the URL. `refusals` is the share that may get an error status."""
    script = pathlib.Path(__file__).with_name("post.lua")
    wrk = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{seconds}s",
        "--timeout=10s",
        f"-s{script}",
        url,
        "--",
        str(bodies or ""),
        token,
    ]
    output = subprocess.run(["taskset", "-c", LOAD_CORE, *wrk], capture_output=True, text=True, check=True).stdout
    figures: Json = json.loads(output.splitlines()[-1])
    if figures["errors"] > refusals * figures["requests"]:
        sys.exit(f"{figures['errors']} requests to {url} failed")
    return figures


def in_turns(loads: Sequence[Callable[[], Json]], rounds: int = ROUNDS) -> list[Json]:
    """The median figures of each. They take turns, so that a machine whose speed drifts is fair to all."""
    turns = [[run() for run in loads] for _ in range(rounds)]
    return [{key: statistics.median(it[key] for it in own) for key in own[0]} for own in zip(*turns, strict=True)]
