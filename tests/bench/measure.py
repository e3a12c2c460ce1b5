"""Runs whole processes: once to check the answer and take peak memory, then in turn for their times."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Rounds go on until they have taken this long, within these bounds.
SECONDS_FOR_ROUNDS = 3
FEWEST_ROUNDS, MOST_ROUNDS = 3, 101

Check = Callable[[Path], bool]


class WrongAnswer(Exception):
    """A command failed or printed something else than it should, so its time would mean nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int | None = None


@dataclass(frozen=True)
class Command:
    words: Sequence[object]
    folder: Path
    env: dict[str, str]
    # Is given the file that holds what the command printed.
    check: Check
    codes: Sequence[int] = (0,)
    # Runs untimed before each run, to replace what a run uses up. Returns more words for the command line.
    prepare: Callable[[], Sequence[object]] = tuple
    # Few for a command that makes its own input grow.
    rounds: int = MOST_ROUNDS

    def run(self, output: Path | str = os.devnull, launcher: Sequence[object] = ()) -> Cost:
        words = [str(word) for word in [*launcher, *self.words, *self.prepare()]]
        errors = self.folder / "stderr.txt"
        with chdir(self.folder), open(os.devnull) as stdin, open(output, "w") as stdout, errors.open("w") as stderr:
            streams = [(os.POSIX_SPAWN_DUP2, file.fileno(), at) for at, file in enumerate([stdin, stdout, stderr])]
            # `subprocess` would add a good part of a millisecond, which is as long as some commands take.
            start = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(words[0], words, self.env, file_actions=streams), 0)
            seconds = time.perf_counter() - start
        if (code := os.waitstatus_to_exitcode(status)) not in self.codes:
            raise self._wrong(f"exited {code}", errors, Path(output))
        return Cost(seconds, usage.ru_utime + usage.ru_stime)

    def run_checked(self) -> Cost:
        """A child of this process would report this process's peak memory as its own, so GNU time starts it."""
        output, memory, launcher = self.folder / "stdout.txt", self.folder / "memory.txt", gnu_time()
        try:
            cost = self.run(output, [launcher, "--quiet", "--format=%M", f"--output={memory}"] if launcher else [])
            if not self.check(output):
                raise self._wrong("gave a wrong answer", output)
        except (LookupError, ValueError) as error:
            raise self._wrong(f"gave an answer that can't be read ({error!r})", output) from error
        finally:
            output.unlink(missing_ok=True)
        return Cost(cost.seconds, cost.cpu_seconds, int(memory.read_text()) * 1024 if launcher else None)

    def _wrong(self, what: str, *files: Path) -> WrongAnswer:
        excerpts = []
        for path in files:
            with path.open(errors="replace") as file:
                excerpts.append(file.read(600))
        return WrongAnswer(f"`{' '.join(map(str, self.words))[:300]}` {what}\n{''.join(excerpts)}")


def in_turn(commands: Sequence[Command]) -> list[Cost]:
    """The median cost of each command. Taking turns spreads any other load on the machine over all of them."""
    checked = [command.run_checked() for command in commands]
    most, deadline = min(command.rounds for command in commands), time.monotonic() + SECONDS_FOR_ROUNDS
    rounds: list[list[Cost]] = []
    while len(rounds) < most and (len(rounds) < FEWEST_ROUNDS or time.monotonic() < deadline):
        rounds.append([command.run() for command in commands])
    return [
        Cost(
            statistics.median(run.seconds for run in runs),
            statistics.median(run.cpu_seconds for run in runs),
            first.peak_bytes,
        )
        for first, *runs in zip(checked, *rounds, strict=True)
    ]


@cache
def gnu_time() -> str | None:
    path = shutil.which("gtime") or shutil.which("time")
    is_gnu = path and b"GNU" in subprocess.run([path, "--version"], capture_output=True, check=False).stdout
    return path if is_gnu else None
