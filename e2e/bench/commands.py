"""The baseline on coding agents' commands: commands.py BINARY [COMMANDS.jsonl]

Two in three are everyday commands. The rest write a piece of one of this repository's own files by heredoc.
"""

import functools
import json
import pathlib
import random
import statistics
import subprocess
import sys
import tempfile

from cluster import REPOSITORY
from harness import in_turns, load, recording, running
from workload import Json

CONNECTIONS = 32
AIM = 0.2
HEREDOC_BYTES = 3200


def everyday() -> list[str]:
    sections = (REPOSITORY / "e2e/tests/cluster/everyday.txt").read_text().split("\n[")
    return [line for it in sections if it.startswith("shell]") for line in it.splitlines()[1:]]


def heredocs(count: int) -> list[str]:
    names = subprocess.check_output(["git", "ls-files", "*.rs", "*.py", "*.md"], cwd=REPOSITORY, text=True).split()
    chosen = random.Random("public").choices(names, k=count)
    return [
        f"cat > {it} <<'END_OF_FILE'\n{(REPOSITORY / it).read_text()[:HEREDOC_BYTES]}\nEND_OF_FILE" for it in chosen
    ]


def proposal(command: str) -> Json:
    action = {"kind": "shell", "name": "bash", "target": "cwd:/work/app", "params_redacted": {"command": command}}
    return {"principal": {"human_hash": "h"}, "action": action}


def main(binary: str, own_commands: str = "") -> None:
    lines = pathlib.Path(own_commands).read_text().splitlines() if own_commands else []
    commands = [json.loads(line)["command"] for line in lines] or everyday()
    commands += heredocs(len(commands) // 2)
    random.Random("public").shuffle(commands)
    mean = statistics.mean(len(it.encode()) for it in commands)
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        bodies = folder / "proposals.jsonl"
        bodies.write_text("".join(json.dumps(proposal(it), ensure_ascii=False) + "\n" for it in commands), "utf-8")
        serve = [binary, "serve", "-p", "builtin:baseline", *recording(folder), "--listen"]
        with running(lambda at: [*serve, at]) as (address, _):
            bare, decided = in_turns(
                [
                    functools.partial(load, f"http://{address}/healthz", None, CONNECTIONS, 1),
                    functools.partial(load, f"http://{address}/v1/proposals", bodies, CONNECTIONS, 1),
                ]
            )
    share = decided["rate"] / bare["rate"]
    print("\n| Commands | Mean size | Decisions a second | `/healthz` a second | Share |\n|--:|--:|--:|--:|--:|")
    figures = f"{decided['rate']:,.0f} | {bare['rate']:,.0f} | {share:.0%}{' (miss)' if share < AIM else ''}"
    print(f"| {len(commands):,} | {mean:,.0f} bytes | {figures} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
