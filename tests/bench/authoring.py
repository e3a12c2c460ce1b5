"""The commands that need no gate, on generated policies."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import answers
import traffic
from documents import digest
from measure import Command
from scaling import Build
from workspace import JSON, Bench, Workspace

import policies
from policies import Shape

STREAMED = 1000


def on(shape: Shape, command: str) -> Build:
    """One of this module's commands on a policy of that shape."""
    return partial(COMMANDS[command], shape)


def lint_files(bench: Bench, count: int) -> Command:
    space = Workspace(bench)
    for name, maximum in variants(bench, count).items():
        space.write_policy(policies.refund(name, maximum))
    return space.command("lint", *JSON, check=answers.has(files=count, findings=[]))


def variants(bench: Bench, count: int) -> dict[str, int]:
    """Names for copies of the example refund, each with a maximum of its own."""
    return {f"refund{at}": maximum for at, maximum in enumerate(bench.rng().sample(range(1000, 10**7), count))}


def _policy(shape: Shape, bench: Bench, size: int, loosened: bool = False) -> tuple[Workspace, Path]:
    """The later half of its rules approve. If it is loosened, so do the first and the last of the others."""
    space, conditions = Workspace(bench), shape(bench.rng(), size)
    half = (len(conditions[0]) + 1) // 2
    policy = policies.of_conditions(conditions, lambda at: at >= half or (loosened and at in (0, half - 1)))
    return space, space.write("policy.json", policy)


def _lint(shape: Shape, bench: Bench, size: int) -> Command:
    space, policy = _policy(shape, bench, size)
    return space.command("lint", policy, *JSON, check=answers.analysed, codes=(0, 1))


def _diff(shape: Shape, bench: Bench, size: int) -> Command:
    (space, old), (_, new) = _policy(shape, bench, size), _policy(shape, bench, size, loosened=True)
    return space.command("diff", old, new, *JSON, check=answers.has(verdict="looser"), codes=(1,))


def _hash(shape: Shape, bench: Bench, size: int) -> Command:
    space, policy = _policy(shape, bench, size)
    return space.command("hash", policy, check=answers.says(digest(answers.read(policy))))


def _generate(shape: Shape, bench: Bench, size: int) -> Command:
    space, policy = _policy(shape, bench, size)
    cases = space.folder / "tests.json"

    def start_afresh() -> list[Path]:
        cases.unlink(missing_ok=True)
        return [policy]

    return space.command("test", "--generate", check=lambda _: bool(answers.read(cases)["cases"]), prepare=start_afresh)


def _test(shape: Shape, bench: Bench, size: int, mutate: bool = False) -> Command:
    space, policy = _policy(shape, bench, size)
    space.ask("test", policy, "--generate")
    if mutate:
        return space.command("test", policy, "--mutate", *JSON, check=_mutated, codes=(0, 1))
    return space.command("test", policy, *JSON, check=answers.has(failed=0))


def _mutated(output: Path) -> bool:
    return answers.read(output)["mutants"] > 0


def _eval(shape: Shape, bench: Bench, size: int, *flags: str, count: int = 1) -> Command:
    """Each request is tried against every generated rule, and then approved."""
    space, conditions = Workspace(bench), shape(bench.rng(), size)
    policy = space.write("policy.json", policies.of_conditions(conditions))
    requests = space.write_lines(traffic.claiming(traffic.refund(at), **conditions[1]) for at in range(count))
    check = answers.outcomes(count) if "--stream" in flags else answers.says("signed-refund")
    return space.command("eval", requests, "--policy", policy, "--assume-signed", *flags, check=check)


COMMANDS: dict[str, Callable[[Shape, Bench, int], Command]] = {
    "lint": _lint,
    "diff": _diff,
    "hash": _hash,
    "test": _test,
    "test --generate": _generate,
    "test --mutate": partial(_test, mutate=True),
    "eval": _eval,
    "eval --explain": lambda *on: _eval(*on, "--explain"),
    "eval --stream": lambda *on: _eval(*on, "--stream", count=STREAMED),
}
