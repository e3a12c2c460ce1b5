"""Times a release build of Countersign, and prints the results as Markdown.

Needs `pip install -r tests/bench/requirements.txt`, and GNU time for peak memory. A peer that is not on PATH is
skipped: `cedar` (built with its `analyze` feature), `cvc5`, `opa`, and `countersign-peers`, which comes from
`cargo install --path tests/bench/peers`. The growth suite needs about 8 GB under TMPDIR, which should be on a real
disk, since the gate's time includes its commits.

Exits 1 if a target is missed, and 2 if a command gave a wrong answer.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import command_jobs
import growth_jobs
import peer_jobs
import tables
from measure import WrongAnswer, gnu_time
from tables import Job, Table
from workspace import Bench

SUITES = {"peers": peer_jobs.TABLES, "growth": growth_jobs.TABLES, "commands": command_jobs.TABLES}


def main() -> int:
    args, codes = _arguments(), []
    print(f"Measured on {tables.hardware()}; scale {args.scale:g}, seed {args.seed}.")
    print("Times are medians of whole processes, run in turn after one run that checks the answer.")
    if not gnu_time():
        print("Peak memory is unknown, because GNU time is not on PATH.")
    with tempfile.TemporaryDirectory(prefix="countersign-bench-") as root:
        bench = Bench(args.binary, Path(root).resolve(), args.scale, args.seed)
        for suite in args.suites or SUITES:
            for table in SUITES[suite]:
                if jobs := [job for job in table.jobs if _is_chosen(job, args.only)]:
                    print(table.heading(), flush=True)
                    codes += [_run(job, table, bench) for job in jobs]
            bench.end_suite()
    if not codes:
        print("error: no job's name contains that text", file=sys.stderr)
    return max(codes, default=2)


def _is_chosen(job: Job, only: list[str] | None) -> bool:
    return not only or any(text.replace("`", "") in job.name.replace("`", "") for text in only)


def _run(job: Job, table: Table, bench: Bench) -> int:
    try:
        rows = job.rows(bench)
        code = int(any(tables.MISSED in cell for row in rows for cell in row))
    except WrongAnswer as error:
        print(f"error: {error}", file=sys.stderr)
        rows, code = [["**wrong answer**"]], 2
    for row in rows:
        print(table.line([job.name, *row]), flush=True)
    bench.end_job()
    return code


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", metavar="BINARY", type=_program, help="a release build of countersign")
    parser.add_argument("suites", metavar="SUITE", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--scale", metavar="X", type=float, default=1, help="multiplies each size; targets assume 1")
    parser.add_argument("--seed", metavar="N", type=int, default=1, help="changes the generated inputs")
    parser.add_argument("--only", metavar="NAME", action="append", help="only jobs whose name contains this")
    args = parser.parse_intermixed_args()
    for suite in set(args.suites) - set(SUITES):
        parser.error(f"`{suite}` is not one of {', '.join(SUITES)}")
    return args


def _program(name: str) -> Path:
    if not (path := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"`{name}` is not a program; `cargo build --release` makes one")
    return Path(path).resolve()


if __name__ == "__main__":
    sys.exit(main())
