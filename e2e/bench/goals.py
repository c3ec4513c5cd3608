"""The goals that the benchmarks are held to. Run by itself, it prints the table of them: goals.py FILE

Each benchmark adds its rows to the file that BENCH_GOALS names.
"""

import collections
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable

# The first that matches a function's name says what it is part of.
PARTS = {
    "kernel": r"^\[k\]",
    "reading the action": "kuberein_readers",
    "text search": "aho_corasick|regex|memchr",
    "detectors": "kuberein_engine::detect",
    "compiling": "kuberein_engine::(compile|load|pattern|document)|saphyr",
    "JSON": "serde|sonic|kuberein_engine::json",
    "rules": "kuberein_engine",
    "hashing and TLS": r"sha2|\bring(::|_core)|rustls|p256",
    "HTTP": r"hyper|http|axum|tokio|\bh2::",
    "pipeline": "kuberein",
    "memory": "mi_|mem(move|cpy|cmp|set)|alloc|drop_in_place",
}
SHOWN_PARTS = 6


def report(what: str, measured: str, goal: str, is_met: bool, profiled: Callable[[], str] = str) -> None:
    """`profiled` is called only for a miss."""
    if name := os.environ.get("BENCH_GOALS"):
        row = [what, goal, measured if is_met else f"**{measured} (miss)**", "" if is_met else profiled()]
        with pathlib.Path(name).open("a") as file:
            print(json.dumps(row), file=file)


def profile(work: Callable[[], object], *pids: int) -> str:
    """Where the processes spend their time while `work` runs. With none, this one and its children."""
    if not shutil.which("perf"):
        return "install perf to see"
    with tempfile.TemporaryDirectory() as folder:
        data, targets = f"{folder}/perf.data", ",".join(map(str, pids or [os.getpid()]))
        # perf starts the shell once it is recording, and stops when the shell's input is closed.
        record = ["perf", "record", "--quiet", "-o", data, "-p", targets, "--", "sh", "-c", "echo; cat"]
        with subprocess.Popen(record, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as perf:
            if perf.stdout and perf.stdout.readline():
                work()
        samples = ["perf", "script", "-i", data, "-F", "comm,ip,sym,dso"]
        lines = subprocess.run(samples, capture_output=True, text=True, check=False).stdout.splitlines()
    names = [
        ("[k]" if "[kernel" in it else "") + it.split(maxsplit=1)[1].rsplit("(", 1)[0]
        for it in lines
        if "python" not in it
    ]
    shares = collections.Counter(
        next((part for part, it in PARTS.items() if re.search(it, name)), "other") for name in names
    )
    return (
        ", ".join(f"{part} {count / len(names):.0%}" for part, count in shares.most_common(SHOWN_PARTS))
        or "perf took no samples"
    )


def main(file: str) -> None:
    print("\n| With the record written | Goal | Measured | For a miss, where it goes |\n|---|--:|--:|---|")
    for line in pathlib.Path(file).read_text().splitlines():
        print(f"| {' | '.join(json.loads(line))} |")


if __name__ == "__main__":
    main(sys.argv[1])
