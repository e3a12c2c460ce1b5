"""What must stay flat, or grow no faster than its input."""

from collections.abc import Callable

import answers
import authoring
import ledger
import tables
import traffic
from measure import Command, Cost, in_turn
from scaling import COLUMNS, Build, scaling
from tables import MEGABYTE, Job, Row, Table
from workspace import JSON, Bench, Gate, Workspace

import policies

RECORDS, LINES = 1_000_000, 10_000
# "Doesn't grow", with room for noise and for a deeper index.
FLAT = 1.5
STREAM_MEGABYTES = 100
SHAPES = {
    "three comparisons over 30 signals": policies.comparisons,
    "ranges of one number": policies.ranges,
    "keyed by a string": policies.keyed,
}


def pending(bench: Bench, count: int) -> Command:
    return ledger.filled(bench, count).gate.command("pending", *JSON, check=answers.lists(ledger.WAITING))


def one_record(bench: Bench, count: int) -> Command:
    filled = ledger.filled(bench, count)
    return filled.gate.command("records", filled.waiting, *JSON, check=answers.has(decisionId=filled.waiting))


def replay_one(bench: Bench, count: int) -> Command:
    filled = ledger.filled(bench, count)
    return filled.gate.command("replay", filled.waiting, *JSON, check=answers.reproduced(1))


def verify(bench: Bench, lines: int) -> Command:
    gate = Gate(bench).grow_log(lines)
    return gate.command("verify", *JSON, check=answers.has(head=gate.log.head))


def eval_stream(bench: Bench, count: int) -> Cost:
    space = Workspace(bench)
    words = ["eval", "--stream", space.write_lines(traffic.mixed(bench.rng(), count)), "--assume-signed"]
    check = answers.lines_with('"matchedRuleId"', count)
    return space.command(*words, "--policy", policies.EXAMPLE, check=check, codes=(0, 1)).run_checked()


def decide_on_old_state(bench: Bench) -> list[Row]:
    """The gate verifies the new lines in the checked run, which is not timed."""
    sizes = [(bench.scaled(RECORDS) // part, bench.scaled(LINES) // part) for part in (10, 1)]
    gates = [Gate(bench), *(ledger.filled(bench, records).gate.grow_log(lines) for records, lines in sizes)]
    new, *old = in_turn([gate.decide_one() for gate in gates])
    rows: list[Row] = [["a new state", *tables.costs(new)]]
    for (records, lines), cost in zip(sizes, old, strict=True):
        growth, size = cost.seconds / new.seconds, f"{records:,} records, {lines:,} governance lines"
        rows.append([size, *tables.costs(cost), f"{growth:.2f}x", tables.target("at most 2x", growth <= 2)])
    return rows


def _stream(name: str, run: Callable[[Bench, int], Cost]) -> Job:
    def row(bench: Bench, count: int) -> Row:
        cost = run(bench, count)
        met = cost.peak_bytes and tables.target(f"{STREAM_MEGABYTES} MB", cost.peak_bytes < STREAM_MEGABYTES * MEGABYTE)
        return [f"{count:,} requests", *tables.costs(cost), met or "unknown"]

    return Job(name, lambda bench: [row(bench, bench.scaled(RECORDS) // part) for part in (10, 1)])


def _on_ledger(name: str, build: Build, **target: float) -> Job:
    return scaling(name, RECORDS, "records", build, **target)


TABLES = [
    Table(
        "Memory of a stream (one run each, written to a file)",
        ["Size", "Time", "CPU time", "Peak memory", "Target"],
        [
            _stream("`eval --stream`", eval_stream),
            _stream("`decide --stream`", lambda bench, count: ledger.filled(bench, count).filling),
        ],
    ),
    Table(
        "Ten times the input",
        COLUMNS,
        [
            _on_ledger("`pending`", pending, most=FLAT),
            _on_ledger("`records` of one id", one_record, most=FLAT),
            _on_ledger("`replay` of one id", replay_one, most=FLAT),
            _on_ledger("`replay`", ledger.replay),
            _on_ledger("`records`", ledger.records),
            _on_ledger("`report`", ledger.report),
            scaling("`verify`", LINES, "governance lines", verify),
            scaling("`lint`, many files", 10_000, "policies", authoring.lint_files),
            *(
                scaling(f"`{command}`, {name}", 1000, "rules", authoring.on(shape, command), most=30)
                for name, shape in SHAPES.items()
                for command in ["lint", "diff"]
            ),
        ],
    ),
    Table(
        "One decision on an old state",
        ["State", "Time", "CPU time", "Peak memory", "Against new", "Target"],
        [Job("`decide`", decide_on_old_state)],
    ),
]
