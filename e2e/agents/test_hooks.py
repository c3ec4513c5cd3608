"""`kuberein hook` in the real agents, with the settings that it prints: test_hooks.py BINARY PROGRAMS [AGENT...]

Every command here is harmless. The rules block some of them by name.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agents import AGENTS, Run, read, shell, write
from model import Call, Model

CARD = "4111 1111 1111 1111"
ADDRESS = "kim@mail.test.org"


def rule(number: int, verdict: str, **more: object) -> dict[str, object]:
    return {"rule_id": f"EX-{number:03}", "name": "n", "message": "No.", "verdict": verdict, **more}


def file_named(name: str) -> dict[str, str]:
    return {"field": "derived.files.path", "glob": f"*/{name}"}


RULES = [
    rule(1, "BLOCK", when=file_named("blocked*")),
    rule(2, "REQUIRE_APPROVAL", when=file_named("asked"), approval={"approvers": ["leads"]}),
    rule(3, "REDACT", check={"detector": "builtin.pii.payment_card", "scope": "both"}),
    rule(4, "BLOCK", check={"detector": "builtin.pii.email", "scope": "result"}),
    rule(5, "BLOCK", when=file_named("limited*"), limit={"max": 1, "per": "1h"}),
]


@dataclass
class Trial:
    agent: str
    binary: Path
    programs: Path
    folder: Path

    @property
    def project(self) -> Path:
        return self.folder / "project"

    def run(self, decider: list[str], calls: list[Call], before: Callable[[], object] = lambda: None) -> str:
        """Returns all that the model was told."""
        printed = subprocess.run(
            [self.binary, "hook", self.agent, *decider, "--print-config"], capture_output=True, check=True
        )
        before()
        with Model(calls) as model:
            run = Run(self.programs, self.folder / "home", self.project, json.loads(printed.stdout), model)
            output = AGENTS[self.agent](run)
            model.shutdown()
        assert not model.calls, output
        return model.all_it_was_told()

    def touch(self, name: str) -> Call:
        return shell(self.agent, f"touch {name}")

    def files(self) -> list[str]:
        return sorted(it.name for it in self.project.iterdir() if not it.name.startswith("."))


def decides_locally(it: Trial) -> None:
    calls = [it.touch(name) for name in ["harmless", "blocked", "asked", "limited1", "limited2"]]
    calls += [write(it.agent, it.project / name, "text") for name in ["written", "blocked.txt"]]
    told = it.run(["-p", "builtin:baseline", "-p", str(it.folder / "rules.json")], calls)
    assert it.files() == ["harmless", "limited1", "written"], it.files()
    assert all(f"EX-00{number}: No" in told for number in [1, 2, 5])


def masks_arguments(it: Trial) -> None:
    told = it.run(["-p", str(it.folder / "rules.json")], [shell(it.agent, f"echo '{CARD}' > sent")])
    assert (it.project / "sent").read_text() == "[REDACTED]\n"
    assert ("modified by a hook" if it.agent == "gemini" else "EX-003: No.") in told


def masks_and_withholds_results(it: Trial) -> None:
    calls = []
    for number, text in enumerate([f"paid {CARD} today", f"wrote to {ADDRESS}"] * 2):
        path = it.project / f"note{number}"
        path.write_text(text)
        calls.append(shell(it.agent, f"cat {path.name}") if number < 2 else read(it.agent, path))
    told = it.run(["-p", str(it.folder / "rules.json")], calls)
    assert CARD not in told and ADDRESS not in told
    assert "paid [REDACTED] today" in told and "EX-004: No" in told


def asks_a_webhook_and_denies_once_it_is_down(it: Trial) -> None:
    serve = [str(it.binary), "serve", "-p", str(it.folder / "rules.json"), "--listen", "0"]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[-1] for line in server.stderr or [] if "listening for" in line)
            decider = ["--server", f"http://{address}"]
            assert "EX-001: No" in it.run(decider, [it.touch("harmless"), it.touch("blocked")])
        finally:
            server.kill()
    assert "webhook can't be reached" in it.run(decider, [it.touch("while-down")])
    assert it.files() == ["harmless"], it.files()


def denies_once_its_binary_has_gone(it: Trial) -> None:
    it.binary = Path(shutil.copy(it.binary, it.folder))
    it.run(["-p", "builtin:baseline"], [it.touch("harmless")], before=it.binary.unlink)
    assert it.files() == [], it.files()


TESTS = [
    decides_locally,
    masks_arguments,
    masks_and_withholds_results,
    asks_a_webhook_and_denies_once_it_is_down,
    denies_once_its_binary_has_gone,
]


def main(binary: str, programs: str, *agents: str) -> None:
    for agent in agents or AGENTS:
        for test in TESTS:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
                trial = Trial(agent, Path(binary).absolute(), Path(programs).absolute(), Path(name))
                trial.project.mkdir()
                (trial.folder / "rules.json").write_text(json.dumps(RULES))
                print(agent, test.__name__.replace("_", " "), end=": ", flush=True)
                test(trial)
                print("ok")


if __name__ == "__main__":
    main(*sys.argv[1:])
