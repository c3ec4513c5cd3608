"""Running each real coding agent once, with a home folder of its own and no network."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from model import Call, Json, Model


@dataclass
class Run:
    """`programs` is the folder with the agents' commands, and `settings` holds the hooks."""

    programs: Path
    home: Path
    project: Path
    settings: Json
    model: Model

    def write(self, name: str, content: Json | str) -> None:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def start(self, program: str, arguments: list[str], variables: dict[str, str]) -> str:
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"]} | variables
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.project,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
        return done.stdout + done.stderr


def claude_code(run: Run) -> str:
    run.write(".claude/settings.json", run.settings)
    variables = {
        "ANTHROPIC_BASE_URL": run.model.url,
        "ANTHROPIC_API_KEY": "unused",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    arguments = ["-p", "Go", "--permission-mode", "default", "--allowedTools", "Bash,Write,Read"]
    return run.start("claude", arguments, variables)


def codex(run: Run) -> str:
    run.write(".codex/hooks.json", run.settings)
    run.write(
        ".codex/config.toml",
        f"""model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.mock = {{name = "mock", base_url = "{run.model.url}/v1"}}
""",
    )
    arguments = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
    return run.start("codex", ["exec", *arguments, "--sandbox", "danger-full-access", "Go"], {})


def gemini(run: Run) -> str:
    offline = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    run.write(".gemini/settings.json", run.settings | offline)
    variables = {"GOOGLE_GEMINI_BASE_URL": run.model.url, "GEMINI_API_KEY": "unused"}
    arguments = ["--skip-trust", "--yolo", "--model", "gemini-2.5-pro", "-p", "Go"]
    return run.start("gemini", arguments, variables)


def copilot(run: Run) -> str:
    run.write(".copilot/hooks/kuberein.json", run.settings)
    variables = {
        "COPILOT_PROVIDER_BASE_URL": f"{run.model.url}/v1",
        "COPILOT_MODEL": "mock",
        "COPILOT_OFFLINE": "true",
    }
    return run.start("copilot", ["--no-auto-update", "--allow-all", "-p", "Go"], variables)


AGENTS = {"claude-code": claude_code, "codex": codex, "gemini": gemini, "copilot": copilot}


def shell(agent: str, command: str) -> Call:
    return {
        "claude-code": Call("Bash", {"command": command}),
        "codex": Call("exec_command", {"cmd": command}),
        "gemini": Call("run_shell_command", {"command": command}),
        "copilot": Call("bash", {"command": command, "description": "A step"}),
    }[agent]


def write(agent: str, path: Path, text: str) -> Call:
    patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
    return {
        "claude-code": Call("Write", {"file_path": str(path), "content": text}),
        "codex": Call("apply_patch", patch),
        "gemini": Call("write_file", {"file_path": str(path), "content": text}),
        "copilot": Call("create", {"path": str(path), "file_text": text}),
    }[agent]


def read(agent: str, path: Path) -> Call:
    return {
        "claude-code": Call("Read", {"file_path": str(path)}),
        "codex": shell(agent, f"cat {path}"),
        "gemini": Call("read_file", {"file_path": str(path)}),
        "copilot": Call("view", {"path": str(path)}),
    }[agent]
