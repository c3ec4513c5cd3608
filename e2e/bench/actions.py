"""Agents' actions, and the bodies in which each route takes them."""

import pathlib

from workload import Json

REPOSITORY = pathlib.Path(__file__).parents[2]
HEREDOC_BYTES = 3200


def everyday(heading: str = "shell") -> list[str]:
    sections = (REPOSITORY / "e2e/tests/cluster/everyday.txt").read_text("utf-8").split("\n[")
    return [line for it in sections if it.startswith(f"{heading}]") for line in it.splitlines()[1:]]


def heredoc(file: str) -> str:
    """A command that writes the start of one of this repository's files."""
    return f"cat > {file} <<'END_OF_FILE'\n{(REPOSITORY / file).read_text('utf-8')[:HEREDOC_BYTES]}\nEND_OF_FILE"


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
