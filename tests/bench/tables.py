"""The Markdown that the benchmark prints."""

import os
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import Cost
from workspace import Bench

MISSED = "**missed**"
MEGABYTE = 1_000_000

Row = Sequence[str]


@dataclass(frozen=True)
class Job:
    name: str
    # The cells after the job's name. It may leave out those at the end of a row.
    rows: Callable[[Bench], list[Row]]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Row
    jobs: Sequence[Job]

    def heading(self) -> str:
        columns = ["Job", *self.columns]
        return f"\n### {self.title}\n\n{self.line(columns)}\n{'|---' * len(columns)}|"

    def line(self, cells: Row) -> str:
        return f"| {' | '.join([*cells, *[''] * (1 + len(self.columns) - len(cells))])} |"


def duration(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.{2 if seconds < 0.01 else 1}f} ms"


def memory(cost: Cost) -> str:
    return "unknown" if cost.peak_bytes is None else f"{cost.peak_bytes / MEGABYTE:,.0f} MB"


def costs(cost: Cost) -> Row:
    return [duration(cost.seconds), duration(cost.cpu_seconds), memory(cost)]


def target(text: str, met: bool) -> str:
    return f"{text}: {'met' if met else MISSED}"


def hardware() -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    system = f"{platform.system()} on {platform.machine()}"
    return f"{model or platform.processor()}, {cores} cores, {gibibytes:.0f} GiB of memory, {system}"
