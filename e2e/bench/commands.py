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

from actions import REPOSITORY, ROUTES, everyday, heredoc, mcp_call
from goals import profile, report
from harness import in_turns, load, recording, running

CONNECTIONS = 32
GOAL = 0.2


def heredocs(count: int) -> list[str]:
    names = subprocess.check_output(["git", "ls-files", "*.rs", "*.py", "*.md"], cwd=REPOSITORY, text=True).split()
    return [heredoc(it) for it in random.Random("public").choices(names, k=count)]


def main(binary: str, own_commands: str = "") -> None:
    lines = pathlib.Path(own_commands).read_text().splitlines() if own_commands else []
    commands = [json.loads(line)["command"] for line in lines] or everyday()
    commands += heredocs(len(commands) // 2)
    random.Random("public").shuffle(commands)
    mean = statistics.mean(len(it.encode()) for it in commands)
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        serve = [binary, "serve", "-p", "builtin:baseline", *recording(folder), "--listen"]
        with running(lambda at: [*serve, at]) as (address, pid):
            loads = [functools.partial(load, f"http://{address}/healthz", None, CONNECTIONS, 1)]
            for path, wrap in ROUTES.items():
                bodies = folder / f"{wrap.__name__}.jsonl"
                bodies.write_text("".join(json.dumps(wrap(it), ensure_ascii=False) + "\n" for it in commands), "utf-8")
                # A gateway is told of a BLOCK by the status.
                refusals = 0.1 if wrap is mcp_call else 0
                loads.append(functools.partial(load, f"http://{address}{path}", bodies, CONNECTIONS, 1, "", refusals))
            bare, *decided = (figures["rate"] for figures in in_turns(loads))
            print(
                f"\n| {len(commands):,} commands, of {mean:,.0f} bytes on average | A second | Of `/healthz` |\n|---|--:|--:|"
            )
            print(f"| `/healthz` | {bare:,.0f} | |")
            for path, rate, work in zip(ROUTES, decided, loads[1:], strict=True):
                print(f"| `{path}` | {rate:,.0f} | {rate / bare:.0%} |")
                measured, profiled = f"{rate:,.0f} a second, {rate / bare:.1%}", functools.partial(profile, work, pid)
                report(
                    f"The baseline on agents' commands, at `{path}`",
                    measured,
                    "20% of `/healthz`",
                    rate / bare >= GOAL,
                    profiled,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
