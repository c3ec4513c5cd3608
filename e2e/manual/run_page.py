"""Run the examples of a page of the manual, in order and in one shell: run_page.py BINARY PAGE [--pods]

The words after a block's language say how it is run. CONTRIBUTING.md lists them.
"""

import contextlib
import dataclasses
import json
import os
import pathlib
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]
CONTROL_PLANE = str(REPOSITORY / "e2e/scripts/control-plane")
FENCE = re.compile(r"^( *)```(\S*)(.*)\n((?s:.*?))^\1```$", re.MULTILINE)
WORDS = {"cluster", "empty-cluster", "pods", "file", "values", "via"}
LANGUAGES = {"sh", "console", "yaml", "json", "sql", "text", ""}
STAND_INS = str(REPOSITORY / "e2e/manual/stand-ins")
POD_TEST = REPOSITORY / "e2e/tests/pods/dist.rs"
PATIENCE_SECONDS = 60


@dataclasses.dataclass
class Block:
    line: int
    language: str
    words: dict[str, str]
    text: str


class Shell:
    """One bash process, so that variables and background jobs last from one block to the next."""

    def __init__(self, process: subprocess.Popen[str], output: pathlib.Path) -> None:
        self.process, self.output = process, output

    def run(self, script: str, must_succeed: bool = True) -> str:
        assert self.process.stdin and self.process.stdout
        # A background job keeps writing to the file that it was started with.
        self.output.unlink(missing_ok=True)
        redirected = f"eval {shlex.quote(script)} </dev/null >{shlex.quote(str(self.output))} 2>&1"
        print(f"set {'-' if must_succeed else '+'}e; {redirected}; echo", file=self.process.stdin, flush=True)
        if not self.process.stdout.readline():
            raise ValueError(f"this failed:\n{script}\n--- it printed:\n{self.output.read_text()}")
        return self.output.read_text()


def blocks(page: pathlib.Path) -> Iterator[Block]:
    text = page.read_text()
    for found in FENCE.finditer(text):
        words = {key: value for key, _, value in (word.partition("=") for word in found[3].split())}
        yield Block(text.count("\n", 0, found.start()) + 1, found[2], words, textwrap.dedent(found[4]))


def commands(console: str) -> Iterator[tuple[str, str]]:
    """Each command after a `$`, with the output that is shown for it."""
    for part in re.split(r"^\$ ", console, flags=re.MULTILINE)[1:]:
        command = re.match(r"(?:.*[\\|]\n)*.*\n", part)
        assert command
        yield command[0], part[command.end() :]


def is_as_shown(output: str, shown: str) -> bool:
    """An ellipsis stands for any text, and any run of white space for any other."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
    return bool(re.fullmatch(pattern, " ".join(output.split())))


def script(block: Block, example: str) -> str:
    """With `via`, a function in `stand-ins` supplies what the example assumes, and then runs or checks it."""
    if function := block.words.get("via"):
        return f"(set -e; source {shlex.quote(STAND_INS)}; example={shlex.quote(example)}; {function})"
    return example


def check_console(shell: Shell, block: Block) -> None:
    # A cluster takes a moment to act on what the block before did.
    deadline = time.monotonic() + (PATIENCE_SECONDS if block.words.keys() & {"cluster", "empty-cluster", "pods"} else 0)
    for command, shown in commands(block.text):
        while not is_as_shown(output := shell.run(script(block, command), must_succeed=not shown.strip()), shown):
            if time.monotonic() > deadline:
                raise ValueError(f"$ {command}--- the page shows:\n{shown}--- it printed:\n{output}")
            time.sleep(0.5)


def check_flags(shell: Shell, block: Block) -> None:
    """For a block that only the pod test can run."""
    for line in block.text.replace("\\\n", " ").splitlines():
        commands = re.sub(r"\$\(.*?\)", "output", line.removeprefix("$ ").split(" # ")[0])
        for command in re.split(r"[|&>]", commands):
            if command.strip().startswith("kuberein "):
                # Arguments are checked in order, so help comes only if all before it are good.
                shell.run(command.split(" -- ")[0] + " --help")


def check(shell: Shell, folder: pathlib.Path, block: Block, has_pods: bool) -> None:
    if unknown := block.words.keys() - WORDS:
        raise ValueError(f"unknown words after the language: {unknown}")
    if block.language not in LANGUAGES:
        raise ValueError(f"nothing checks a block of {block.language}")
    # The CLI's tests lint each page's rules.
    if block.language in ("yaml", "json", "sql") and not block.words and "rule_id:" not in block.text:
        raise ValueError("nothing checks this block: give it `file`, `values` or `via`")
    if block.language == "console" and not block.text.startswith("$ "):
        raise ValueError("a console block begins with a command")
    if name := block.words.get("file"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(block.text)
    if "values" in block.words:
        chart = REPOSITORY / "charts" / (block.words["values"] or "kuberein")
        shell.run(f"helm template {shlex.quote(str(chart))} -f - <<< {shlex.quote(block.text)}")
    if block.language == "json":
        # A page may show one key without the object around it.
        json.loads(block.text if block.text.startswith(("{", "[")) else f"{{{block.text}}}")
    if block.language not in ("sh", "console") or name:
        if "via" in block.words:
            shell.run(script(block, block.text))
    elif "pods" in block.words and not has_pods:
        check_flags(shell, block)
    elif block.language == "sh":
        shell.run(script(block, block.text))
    else:
        check_console(shell, block)


@contextlib.contextmanager
def scratch_shell(binary: str, root: pathlib.Path, kubeconfig: str) -> Iterator[Shell]:
    """In a stand-in for a checkout, with a home of its own, so that an example changes nothing real."""
    for name in ("bin", "home", "checkout"):
        (root / name).mkdir()
    (root / "bin/kuberein").symlink_to(pathlib.Path(binary).resolve())
    for name in ("charts", "examples"):
        subprocess.run(["cp", "-r", REPOSITORY / name, root / "checkout"], check=True)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
    # The toolchain stays in the real home.
    environment.setdefault("CARGO_HOME", str(pathlib.Path.home() / ".cargo"))
    environment.setdefault("RUSTUP_HOME", str(pathlib.Path.home() / ".rustup"))
    environment |= {"HOME": str(root / "home"), "KUBECONFIG": kubeconfig, "NO_PROXY": "*"}
    environment["PATH"] = f"{root / 'bin'}:{environment['PATH']}"
    with subprocess.Popen(
        ["bash", "-o", "pipefail"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=root / "checkout",
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            yield Shell(process, root / "output")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def main(binary: str, page: str, pods: str = "") -> None:
    examples = list(blocks(pathlib.Path(page)))
    wanted = {word for block in examples for word in block.words}
    if "pods" in wanted and str(pathlib.Path(page).resolve().relative_to(REPOSITORY)) not in POD_TEST.read_text():
        sys.exit(f"{page}: it needs pods, so {POD_TEST} must run it")
    if pods:
        examples = [block for block in examples if block.words.keys() & {"pods", "file"}]
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        root = pathlib.Path(name)
        plane, kubeconfig = root / "cluster", os.environ["KUBECONFIG"] if pods else "/dev/null"
        if wanted & {"cluster", "empty-cluster"} and not pods:
            stack.callback(subprocess.run, [CONTROL_PLANE, "down", str(plane)])
            subprocess.run([CONTROL_PLANE, "up", plane], check=True, stdout=subprocess.DEVNULL)
            kubeconfig = str(plane / "kubeconfig")
        shell = stack.enter_context(scratch_shell(binary, root, kubeconfig))
        if "cluster" in wanted and not pods:
            shell.run(shlex.join([str(REPOSITORY / "e2e/manual/prepare-cluster"), str(plane)]))
        for block in examples:
            try:
                check(shell, root / "checkout", block, bool(pods))
            except ValueError as error:
                sys.exit(f"{page}:{block.line}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
