"""Jobs that time one command at a size and at a tenth of it."""

from collections.abc import Callable

import tables
from measure import Command, in_turn
from tables import Job, Row
from workspace import Bench

COLUMNS = ["Size", "Time at a tenth", "Time", "CPU time", "Peak memory", "Growth", "Target"]
# Ten times the input, with room for noise and for caches that the larger input outgrows.
LINEAR = 12

Build = Callable[[Bench, int], Command]


def scaling(name: str, size: int, unit: str, build: Build, most: float | None = LINEAR) -> Job:
    """`most` is how many times as long the full size may take."""

    def rows(bench: Bench) -> list[Row]:
        full = bench.scaled(size)
        small, large = in_turn([build(bench, full // 10), build(bench, full)])
        growth = large.seconds / small.seconds
        verdict = tables.target(f"at most {most}x", growth <= most) if most else "none"
        return [[f"{full:,} {unit}", tables.duration(small.seconds), *tables.costs(large), f"{growth:.1f}x", verdict]]

    return Job(name, rows)
