"""Temporary folders in which commands run, with or without a gate."""

import json
import os
import random
import shutil
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import answers
import traffic
from documents import Json, Key, canonical
from measure import Check, Command

import policies
from governance import Log

JSON = ("--format", "json")
T = TypeVar("T")


@dataclass
class Bench:
    """One run's settings, and the files that its jobs make."""

    binary: Path
    root: Path
    scale: float
    seed: int
    _kept: dict[object, Any] = field(default_factory=dict)

    def scaled(self, size: int) -> int:
        """A multiple of ten, so that its tenth is exact."""
        return 10 * max(1, round(size * self.scale / 10))

    def rng(self) -> random.Random:
        return random.Random(self.seed)

    def folder(self, lasting: bool = False) -> Path:
        parent = self.root / ("suite" if lasting else "job")
        parent.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=parent))

    def kept(self, build: Callable[[Self, int], T], size: int) -> T:
        """Builds once for all the jobs of a suite. What it builds must be in a lasting folder."""
        if (build, size) not in self._kept:
            self._kept[build, size] = build(self, size)
        return self._kept[build, size]

    def end_job(self) -> None:
        shutil.rmtree(self.root / "job", ignore_errors=True)

    def end_suite(self) -> None:
        self._kept.clear()
        shutil.rmtree(self.root / "suite", ignore_errors=True)


class Workspace:
    """Nothing of the caller's environment reaches its commands but PATH."""

    def __init__(self, bench: Bench, lasting: bool = False) -> None:
        self.binary, self.folder = bench.binary, bench.folder(lasting)
        home = self.folder / "home"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "COUNTERSIGN_HOME": str(home / "countersign")}

    def command(self, *words: object, check: Check, **options: Any) -> Command:
        return Command([self.binary, *words], self.folder, self.env | options.pop("env", {}), check, **options)

    def save(self, name: str, *words: object, codes: tuple[int, ...] = (0,)) -> Path:
        """Runs Countersign untimed, into that file."""
        self.command(*words, check=Path.exists, codes=codes).run(self.folder / name)
        return self.folder / name

    def ask(self, *words: object) -> Json:
        return answers.read(self.save("answer.json", *words, *JSON))

    def write(self, name: str, content: Json) -> Path:
        """Text as it is, and anything else as JSON."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        return path

    def afresh(self, name: str) -> Callable[[], list[Path]]:
        """Prepares each run of a command that won't overwrite its last word: removes that file or folder."""

        def remove() -> list[Path]:
            shutil.rmtree(self.folder / name, ignore_errors=True)
            (self.folder / name).unlink(missing_ok=True)
            return [self.folder / name]

        return remove

    def write_lines(self, values: Iterable[Json]) -> Path:
        path = self.folder / "requests.jsonl"
        with path.open("w") as file:
            file.writelines(canonical(value) + "\n" for value in values)
        return path

    def write_policy(self, policy: Json) -> Path:
        return self.write(f"policies/{policy['policyId']}/{policy['policyVersion']}/policy.json", policy)

    def private_key(self, key: Key) -> Path:
        path = self.write(f"keys/{key.person}__{key.id}.private.pem", key.private_pem)
        path.chmod(0o600)
        return path

    def public_key(self, key: Key) -> Path:
        return self.write(f"keys/{key.person}__{key.id}.public.pem", key.public_pem)


class Gate(Workspace):
    """A state and its gate, with a refund policy in effect and a manager who may sign for it."""

    def __init__(self, bench: Bench, policy: Json = None, lasting: bool = False) -> None:
        super().__init__(bench, lasting)
        self.maker, self.checker, self.manager = Key("asha"), Key("ravi"), Key("priya")
        self.ask("init", "--admin", self.public_key(self.maker), "--admin", self.public_key(self.checker))
        self.log = Log(self.folder / ".countersign", self.maker, self.checker)
        self._enact(policy or policies.refund(), traffic.ACTION)
        self.log.trust(self.manager, traffic.ACTION)

    def grow_log(self, lines: int) -> Self:
        """Teams come and go: each gets a policy, a second binding and a key, and every other key is revoked."""
        while (team := self.log.lines) < lines:
            name, key = f"team-{team}", Key(f"person-{team}")
            self._enact(policies.refund(name, 1000 + team), f"{name}:refund")
            if self.log.lines < lines:
                self.log.bind(f"{name}:credit", name)
            if self.log.lines < lines:
                self.log.trust(key, f"{name}:*")
            if self.log.lines < lines and team % 2:
                self.log.revoke(key)
        return self

    def propose(self, *words: object) -> str:
        return self.ask("propose", *words, *self.as_maker())["id"]

    def as_maker(self) -> list[object]:
        return ["--key", self.private_key(self.maker), "--reason", "For a benchmark"]

    def as_checker(self) -> list[object]:
        return ["--key", self.private_key(self.checker), "--yes"]

    def signed_request(self, request: Json = None) -> Path:
        return self.write("request.json", traffic.signed(request or traffic.refund(0), self.manager))

    def decide_one(self, request: Json = None) -> Command:
        return self.command("decide", *JSON, check=answers.APPROVED, prepare=lambda: [self.signed_request(request)])

    def decide_stream(self, requests: Callable[[], Iterable[Json]], check: Check, *flags: str) -> Command:
        """Approvals are spent, so each run gets new requests."""
        return self.command(
            "decide", "--stream", *flags, check=check, prepare=lambda: [self.write_lines(requests())], rounds=5
        )

    def decide_approvals(self, rng: random.Random, count: int) -> Command:
        return self.decide_stream(lambda: traffic.approvals(rng, count, self.manager), answers.outcomes(count))

    def leave_waiting(self, count: int) -> list[str]:
        """Refusals that a signature would turn, and their ids."""
        requests = self.write_lines(traffic.refund(-order) for order in range(1, count + 1))
        return list(
            answers.values(self.save("waiting.jsonl", "decide", "--stream", requests, codes=(1,)), "decisionId")
        )

    def export(self) -> Path:
        return self.save("export.jsonl", "records", *JSON)

    def replay_export(self, records: int) -> Command:
        """As an auditor does, with no ledger."""
        elsewhere = {"COUNTERSIGN_HOME": str(self.folder / "auditor")}
        return self.command("replay", self.export(), *JSON, check=answers.reproduced(records), env=elsewhere)

    def _enact(self, policy: Json, capability: str) -> None:
        self.write_policy(policy)
        self.log.enact(policy, capability)
