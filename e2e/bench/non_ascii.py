"""What text beyond ASCII costs, under the baseline and under users' own regexes: non_ascii.py BINARY"""

import functools
import json
import pathlib
import sys
import tempfile

from cluster import REPOSITORY
from goals import report
from harness import in_turns, load, running

BYTES = 900_000
# Its baseline is all long regexes, and clusters may still be running it.
FIRST_RELEASE = REPOSITORY / "e2e/tests/released/0.1.0/objects.jsonl"
SCRIPT = "cd /srv/app && grep -rn timeout config/settings.yaml | sort; echo the export for ticket 4821 is done\n"
TEXTS = {
    "ASCII": SCRIPT * (BYTES // len(SCRIPT)),
    "One é": "echo café\n" + SCRIPT * (BYTES // len(SCRIPT)),
    "One dash": "echo a — b\n" + SCRIPT * (BYTES // len(SCRIPT)),
    "An é in every line": SCRIPT.replace("done", "prêt") * (BYTES // len(SCRIPT)),
    "An é in every word": SCRIPT.replace("e ", "é ").replace("t", "é") * (BYTES // (len(SCRIPT) + 15)),
    "Mostly Japanese": "echo 夜間のエクスポートが遅れました。担当者が要約を求めています。\n" * (BYTES // 96),
}
REGEXES = [r"(?i)\b(?:[a-z]+\s+){3}[0-9]{7}\b", r"(?i)(?:[a-z]+\s+){3}[0-9]{7}", r"\b\w+@\w+\.internal\b"]


def policies() -> dict[str, str]:
    objects = [json.loads(line) for line in FIRST_RELEASE.read_text().splitlines()]
    (baseline,) = (
        it for it in objects if (it["kind"], it["metadata"]["name"]) == ("ClusterPolicy", "kuberein-baseline")
    )
    found = {"0.1.0's baseline": json.dumps(baseline["spec"])}
    for regex in REGEXES:
        when = {"field": "action.params_redacted.command", "regex": regex}
        rule = {"rule_id": "OWN-01", "name": "n", "message": "m", "verdict": "BLOCK", "when": when}
        found[f"`{regex}`"] = json.dumps([rule])
    return found


def measure(binary: str, policy: str, folder: pathlib.Path) -> list[float]:
    """The median milliseconds for each text."""
    (folder / "policy.yaml").write_text(policy)
    bodies = [folder / f"{number}.jsonl" for number in range(len(TEXTS))]
    for body, text in zip(bodies, TEXTS.values(), strict=True):
        action = {"kind": "shell", "name": "bash", "target": "cwd:/", "params_redacted": {"command": text}}
        body.write_text(json.dumps({"principal": {"human_hash": "h"}, "action": action}, ensure_ascii=False), "utf-8")
    serve = [binary, "serve", "-p", str(folder / "policy.yaml"), "--record", str(folder / "record.jsonl"), "--listen"]
    with running(lambda at: [*serve, at]) as (address, _):
        loads = [functools.partial(load, f"http://{address}/v1/proposals", body, 1, 1) for body in bodies]
        return [figures["p50"] / 1000 for figures in in_turns(loads, rounds=3)]


def main(binary: str) -> None:
    print(f"\n| A command of 900 KB | {' | '.join(TEXTS)} |\n|---|{'--:|' * len(TEXTS)}")
    slowest = 0.0
    for name, policy in policies().items():
        with tempfile.TemporaryDirectory() as folder:
            plain, *others = measure(binary, policy, pathlib.Path(folder))
        cells = [f"{it:.1f} ms, {it / plain:.1f}x{' (miss)' if it > 2 * plain else ''}" for it in others]
        print(f"| {name} | {plain:.1f} ms | {' | '.join(cells)} |", flush=True)
        slowest = max(slowest, max(others) / plain)
    report("Text beyond ASCII, at its slowest", f"{slowest:.1f}x", "2x ASCII", slowest <= 2)


if __name__ == "__main__":
    main(sys.argv[1])
