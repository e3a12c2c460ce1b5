"""A gate that has been at work for a while, and the commands that read all its records."""

from collections.abc import Sequence
from dataclasses import dataclass

import answers
import traffic
from measure import Command, Cost
from workspace import JSON, Bench, Gate

WAITING = 10


@dataclass(frozen=True)
class Ledger:
    gate: Gate
    approved: int
    rejected: int
    # The id of a refusal that waits for a signature.
    waiting: str
    # What the one `decide --stream` that filled it cost.
    filling: Cost

    @property
    def records(self) -> int:
        return self.approved + self.rejected


def filled(bench: Bench, count: int) -> Ledger:
    """About that many records. Jobs that add to it must come after those that count them."""
    return bench.kept(_fill, count)


def replay(bench: Bench, count: int) -> Command:
    ledger = filled(bench, count)
    return ledger.gate.command("replay", *JSON, check=answers.reproduced(ledger.records))


def records(bench: Bench, count: int, form: str = "json", filters: Sequence[str] = ()) -> Command:
    ledger = filled(bench, count)
    check = answers.lines_with("APPROVED", ledger.approved)
    return ledger.gate.command("records", "--format", form, *filters, check=check)


def report(bench: Bench, count: int) -> Command:
    ledger = filled(bench, count)
    gate, check = ledger.gate, answers.reproduced(ledger.records)
    return gate.command("report", *JSON, "--out", check=check, prepare=gate.afresh("report.html"))


def _fill(bench: Bench, count: int) -> Ledger:
    gate, days = Gate(bench, lasting=True), max(1, count // traffic.DAY)
    approved, rejected = days * (traffic.DAY - 2), days * 2
    requests = gate.write_lines(traffic.working_days(bench.rng(), approved + rejected, gate.manager))
    check = answers.outcomes(approved, rejected)
    filling = gate.command("decide", "--stream", requests, check=check, codes=(1,)).run_checked()
    requests.unlink()
    return Ledger(gate, approved, rejected + WAITING, gate.leave_waiting(WAITING)[0], filling)
