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
from goals import profile, report
from harness import in_turns, load, recording, running
from workload import Json

CONNECTIONS = 32
GOAL = 0.2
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


def hook_event(command: str) -> Json:
    return {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "cwd": "/work/app",
    }


def mcp_call(command: str) -> Json:
    params = {"name": "run_command", "arguments": {"command": command}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


ROUTES = {"/v1/proposals": proposal, "/v1/hooks/claude-code": hook_event, "/v1/authz/mcp": mcp_call}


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
