"""Time the commands that read records, over a million of them: records.py BINARY"""

import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time

import workload
from goals import profile, report
from harness import load, recording, running, until

RECORDS = 1_000_000


def measure(name: str, lines: int, command: list[str]) -> None:
    began = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    seconds, memory = time.monotonic() - began, usage.ru_maxrss / 1024
    print(f"| {name} | {lines:,} | {seconds:.1f} s | {memory:.0f} MiB |", flush=True)
    if command[1] in ("report", "log", "suggest"):
        is_met, again = (
            seconds < 10 and memory < 100,
            lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True),
        )
        report(
            f"{name}, on a million lines",
            f"{seconds:.1f} s, {memory:.0f} MiB",
            "10 s, 100 MiB",
            is_met,
            lambda: profile(again),
        )


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        workload.write(1_000, folder, "public")
        rules, changed, record = (folder / file for file in ("rules.yaml", "changed.yaml", "record.jsonl"))
        # Rules that apply to every action, so that each record must be decided again.
        changed.write_text(rules.read_text().replace('"BLOCK"', '"REQUIRE_APPROVAL"', 3))
        serve = [binary, "serve", "-p", str(rules), "--record-params", *recording(folder)]
        serve += ["-n", "shop", "--service-account", "bot", "--listen"]
        with running(lambda at: [*serve, at]) as (address, pid):
            lines = 0
            while lines < RECORDS:
                lines += load(f"http://{address}/v1/proposals", folder / "proposals.jsonl", 32, 1)["requests"]
            os.kill(pid, signal.SIGTERM)
            until(lambda: os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        print("\n| Command | Records | Time | Peak memory |\n|---|--:|--:|--:|")
        measure("`verify`", lines, [binary, "verify", "--key", str(folder / "public.pem"), str(record)])
        measure("`diff`, 1,000 rules", lines, [binary, "diff", "--from", str(rules), "--to", str(changed), str(record)])
        measure("`report`, 1,000 rules", lines, [binary, "report", str(record), "-p", str(rules), "-o", "html"])
        measure("`log`", lines, [binary, "log", str(record)])
        measure("`log -o json`", lines, [binary, "log", str(record), "-o", "json"])
        measure("`suggest`", lines, [binary, "suggest", str(record), "--caller", "shop/bot"])


if __name__ == "__main__":
    main(sys.argv[1])
