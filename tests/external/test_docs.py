"""Runs the guides as a reader would.

Each guide's blocks run in order, in one bash, from a folder that has the repository's examples:

- An `sh` block runs, and each command must succeed, unless its line ends in `# exits N`.
- A `text` block lists lines that the `sh` block before it must print. Spacing and times don't count.
- A block introduced by "as `NAME`:" is saved under that name.
- Any other block, such as `shell`, is only shown.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PATIENCE, REPO, binary, program

PAGES = [REPO / "README.md", REPO / "keys.example/README.md", *sorted((REPO / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MARK = "--- block "
PRELUDE = """\
set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
exited() { [ "$1" = "$2" ] || { echo "failed: exit $1, where the page says $2" >&2; exit 1; }; }
"""


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file: str | None


def blocks(page: str) -> Iterator[Block]:
    text = (REPO / page).read_text()
    for fence in FENCE.finditer(text):
        named = re.search(r"\bas\s+`([^`]+)`:\s*\Z", text[: fence.start()])
        yield Block(fence[1], fence[2], named[1] if named else None)


def strict(commands: str) -> str:
    """Checks the marked exit codes, and the `a && b` lines whose early failure `set -e` would overlook."""
    lines = []
    for line in commands.splitlines():
        if marked := re.fullmatch(r"(.*?)\s+# exits (\d+)", line):
            lines.append(f"{marked[1]} && exited 0 {marked[2]} || exited $? {marked[2]}")
        else:
            lines.append(f"{line}; exited $? 0" if " && " in line else line)
    return "\n".join(lines)


def shell(script: str, folder: Path, cwd: Path) -> subprocess.CompletedProcess[str]:
    """Runs with none of the caller's keys, state or settings, and leaves no process behind."""
    programs = folder / "bin"
    if not programs.exists():
        programs.mkdir()
        (programs / "countersign").symlink_to(binary())
    environment = {
        "PATH": os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "GIT_CONFIG_NOSYSTEM": "1",
        **{f"GIT_{role}_NAME": "Example" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "example@example.com" for role in ("AUTHOR", "COMMITTER")},
    }
    stop_agent = """trap '[ -z "${SSH_AGENT_PID:-}" ] || kill "$SSH_AGENT_PID" 2> /dev/null || true' EXIT\n"""
    log = folder / "output.txt"
    with log.open("w") as output:
        process = subprocess.Popen(
            ["bash", "-c", PRELUDE + stop_agent + script],
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            process.wait(timeout=5 * PATIENCE)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess("bash", process.returncode, log.read_text())


def comparable(text: str) -> str:
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "TIME", " ".join(text.split()))


def follow(page: str, folder: Path) -> None:
    checkout = folder / "checkout"
    for examples in ("policies", "keys.example"):
        shutil.copytree(REPO / examples, checkout / examples)
    script: list[str] = []
    expected: list[list[str]] = []
    for block in blocks(page):
        if block.file:
            script.append(f"mkdir -p {Path(block.file).parent}; printf %s {shlex.quote(block.text)} > {block.file}")
        elif block.language == "sh":
            script += [f"echo '{MARK}{len(expected)}'", strict(block.text)]
            expected.append([])
        elif block.language == "text":
            expected[-1] += block.text.splitlines()
    assert expected, f"{page} has nothing to run"

    result = shell("\n".join(script), folder, checkout)
    assert result.returncode == 0, result.stdout[-4000:]
    for lines, printed in zip(expected, result.stdout.split(MARK)[1:], strict=True):
        for line in lines:
            assert comparable(line) in comparable(printed), f"`{line}` is not in:\n{printed}"


@pytest.fixture
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Shorter than `tmp_path`, since ssh-agent's socket goes in it."""
    return tmp_path_factory.mktemp("doc")


@pytest.mark.parametrize("name", ["authors", "approvers", "auditors", "governance", "ci", "policies", "parmana"])
def test_guide_runs(name: str, folder: Path) -> None:
    follow(f"docs/{name}.md", folder)


def test_readme_runs(folder: Path) -> None:
    follow("README.md", folder)


def test_each_threat_names_a_test_that_exists() -> None:
    sources = "".join(path.read_text() for pattern in ("*/*.rs", "*/*.py") for path in (REPO / "tests").glob(pattern))
    named = re.findall(r"`([a-z]+(?:_[a-z0-9]+){3,})`", (REPO / "docs/security.md").read_text())
    assert len(named) > 30
    assert [name for name in named if f" {name}(" not in sources] == []


def test_example_keys_are_readable_and_public(folder: Path) -> None:
    follow("keys.example/README.md", folder)
    keys = list((REPO / "keys.example").glob("*.pem"))
    assert keys
    assert not [key for key in keys if "PRIVATE" in key.read_text()]


def test_gate_guide_ends_in_one_refund_by_the_connector(folder: Path) -> None:
    follow("docs/gate.md", folder)
    [books] = folder.glob("*/refunds.sqlite")
    with contextlib.closing(sqlite3.connect(books)) as connection:
        assert connection.execute("SELECT * FROM refunds").fetchall() == [("refund-ORD-2077-2", "ORD-2077", 900)]


def workflow() -> str:
    [text] = [block.text for block in blocks("docs/ci.md") if block.file == ".github/workflows/policies.yml"]
    return text


def test_workflow_passes_actionlint() -> None:
    result = subprocess.run([program("actionlint"), "-"], input=workflow(), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_workflow_and_hooks_pass_and_the_pin_catches_a_shortened_log(folder: Path) -> None:
    steps = re.findall(r"run: (countersign .*)", workflow())
    steps.append(textwrap.dedent(workflow().split("run: |\n")[1]))
    hooks = re.findall(r"entry: (.*)", (REPO / ".pre-commit-hooks.yaml").read_text())
    setup = "countersign demo main; cd main; countersign test --generate; git init -q -b main"
    clone = "git add .countersign policies; git commit -qm Start; git clone -q . ../clone; cd ../clone"
    result = shell("\n".join([setup, clone, *steps, *hooks]), folder, folder)
    assert result.returncode == 0, result.stdout[-4000:]

    log = folder / "clone/.countersign/governance.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    assert shell("\n".join(hooks), folder, folder / "clone").returncode == 0
    assert shell("\n".join(steps), folder, folder / "clone").returncode == 1


def test_policy_reference_names_every_field_and_operator(folder: Path) -> None:
    schema = json.loads(shell("countersign schema policy", folder, folder).stdout)
    page = (REPO / "docs/policies.md").read_text()
    names = [*schema["properties"], *schema["$defs"]["Operator"]["enum"]]
    assert [name for name in names if f"`{name}`" not in page and f'"{name}"' not in page] == []


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_relative_links_resolve(page: Path) -> None:
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
