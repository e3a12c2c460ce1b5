"""Checks of what a command printed."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from documents import Json
from measure import Check


def read(path: Path) -> Json:
    return json.loads(path.read_bytes())


def values(path: Path, field: str) -> Iterator[Json]:
    """That field of each JSON line."""
    with path.open("rb") as lines:
        yield from (json.loads(line)[field] for line in lines)


def has(**fields: Json) -> Check:
    return lambda output: {name: value for name, value in read(output).items() if name in fields} == fields


def says(text: str) -> Check:
    return lambda output: text in output.read_text()


def lists(count: int) -> Check:
    return lambda output: len(read(output)) == count


def lines_with(text: str, count: int) -> Check:
    def check(output: Path) -> bool:
        with output.open() as lines:
            return sum(text in line for line in lines) == count

    return check


def outcomes(approved: int, rejected: int = 0) -> Check:
    return lambda output: Counter(values(output, "outcome")) == Counter(APPROVED=approved, REJECTED=rejected)


def reproduced(count: int) -> Check:
    return has(records=count, reproduced=count)


def analysed(output: Path) -> bool:
    """Lint loaded every policy and never gave up. Generated rules may earn other warnings."""
    return not any(found["severity"] == "error" or found["code"] == "undecided" for found in read(output)["findings"])


APPROVED = has(outcome="APPROVED")
