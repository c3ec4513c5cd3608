"""What `kuberein hook` and `kuberein proxy` add, deciding locally with the baseline: hook_and_proxy.py BINARY"""

import contextlib
import functools
import http.client
import http.server
import json
import multiprocessing
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

from commands import everyday, heredocs, hook_event, mcp_call
from goals import profile, report
from harness import running

Ask = Callable[[bytes], object]
RESULT = {"content": [{"type": "text", "text": "A line of a tool's output.\n" * 40}]}
ANSWER = json.dumps({"jsonrpc": "2.0", "id": 1, "result": RESULT}).encode()
STDIO_SERVER = [sys.executable, "-c", f"import os, sys\nfor _ in sys.stdin.buffer: os.write(1, {ANSWER!r} + b'\\n')"]


class Answering(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(ANSWER)}\r\n\r\n"
        self.wfile.write(head.encode() + ANSWER)


def milliseconds(asks: list[Ask], inputs: list[bytes]) -> list[list[float]]:
    """The times of each way of asking. They take turns, so that a machine whose speed drifts is fair to all."""
    times: list[list[float]] = [[] for _ in asks]
    for it in inputs:
        for ask, own in zip(asks, times, strict=True):
            began = time.perf_counter()
            ask(it)
            own.append((time.perf_counter() - began) * 1000)
    return times


@contextlib.contextmanager
def on_stdio(command: list[str]) -> Iterator[Ask]:
    quiet = {**os.environ, "RUST_LOG": "warn"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=quiet) as process:

        def ask(line: bytes) -> None:
            assert process.stdin and process.stdout
            os.write(process.stdin.fileno(), line + b"\n")
            assert b'"result"' in process.stdout.readline()

        yield ask


def over_http(address: str) -> Ask:
    connection = http.client.HTTPConnection(address)
    connection.connect()
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def ask(body: bytes) -> None:
        connection.request("POST", "/mcp", body)
        assert b'"result"' in connection.getresponse().read()

    return ask


def row(what: str, times: list[float], without: list[float], goal: float, profiled: Callable[[], str]) -> None:
    median, p99 = (statistics.quantiles(times, n=100)[at] - statistics.quantiles(without, n=100)[at] for at in [49, 98])
    print(f"| {what} | {median:.2f} ms | {p99:.2f} ms |")
    report(what, f"{median:.2f} ms", f"{goal} ms", median < goal, profiled)


def main(binary: str, folder: str) -> None:
    baseline = ["-p", "builtin:baseline", "--record", f"{folder}/record.jsonl"]
    commands = everyday()
    commands += heredocs(len(commands) // 2)
    random.Random("public").shuffle(commands)
    print("\n| With the baseline | Median | p99 |\n|---|--:|--:|")

    def hook(event: bytes) -> None:
        subprocess.run([binary, "hook", "claude-code", *baseline], input=event, capture_output=True, check=True)

    events = [json.dumps(hook_event(it)).encode() for it in commands]
    (times,) = milliseconds([hook], events)
    row("A whole `hook` process", times, [0, 0], 10, lambda: profile(lambda: milliseconds([hook], events)))

    calls = [json.dumps(mcp_call(it)).encode() for it in commands * 10]
    proxy = [binary, "proxy", "--name", "shell", "--workspace", "/work/app", *baseline]
    with on_stdio(STDIO_SERVER) as direct, on_stdio([*proxy, "--", *STDIO_SERVER]) as proxied:
        without, times = milliseconds([direct, proxied], calls)

    def proxy_alone() -> None:
        with on_stdio([*proxy, "--", *STDIO_SERVER]) as ask:
            milliseconds([ask], calls)

    row("What `proxy` adds on stdio", times, without, 0.2, lambda: profile(proxy_alone))

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Answering)
    serving, upstream = multiprocessing.Process(target=server.serve_forever), f"127.0.0.1:{server.server_port}"
    serving.start()
    try:
        with running(lambda at: [*proxy, "--upstream", f"http://{upstream}/mcp", "--listen", at], "/healthz") as (
            at,
            pid,
        ):
            without, times = milliseconds([over_http(upstream), over_http(at)], calls)
            profiled = functools.partial(profile, lambda: milliseconds([over_http(at)], calls), pid)
            row("What `proxy` adds over HTTP", times, without, 0.2, profiled)
    finally:
        serving.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], name)
