"""Bodies of 1 MiB, through the baseline: large_bodies.py BINARY"""

import functools
import json
import pathlib
import sys
import tempfile

from body_size import LINES
from commands import proposal
from goals import profile, report
from harness import load, recording, running

BYTES = 2**20 - 1000
TEXTS = {
    "English": LINES["Prose"] + "\n",
    "German and Japanese": LINES["Non-ASCII prose"] + "\n",
    "Russian": "Ночной экспорт завершился поздно, и дежурный инженер попросил сводку по заявке 4821.\n",
    "Arabic": "انتهى التصدير الليلي متأخرا وطلب المهندس المناوب ملخصا للتذكرة 4821.\n",
    "logs": LINES["Logs"],
}


def encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def main(binary: str) -> None:
    cases = []
    for kind, line in TEXTS.items():
        text = line * (BYTES // len(encoded(line).encode()))
        cases.append(
            (f"1 MiB of {kind} in a heredoc", "/v1/proposals", proposal(f"cat > notes.txt <<'END'\n{text}END"), 20)
        )
    rows = [{"id": 10_000 + n, "ok": True} for n in range(BYTES // len('{"id":10000,"ok":true},'))]
    cases.append(("1 MiB of small objects, at `/v1/authz`", "/v1/authz/rows", {"rows": rows}, 40))
    print("\n| With the baseline | Median request |\n|---|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        serve = [binary, "serve", "-p", "builtin:baseline", *recording(folder), "--listen"]
        with running(lambda at: [*serve, at]) as (address, pid):
            for what, path, body, goal in cases:
                (folder / "body.jsonl").write_text(encoded(body), "utf-8")
                work = functools.partial(load, f"http://{address}{path}", folder / "body.jsonl", 1, 2)
                median = work()["p50"] / 1000
                print(f"| {what} | {median:.1f} ms |", flush=True)
                report(what, f"{median:.1f} ms", f"{goal} ms", median <= goal, functools.partial(profile, work, pid))


if __name__ == "__main__":
    main(sys.argv[1])
