"""Appends approved changes to a governance log. The binary would verify the whole log again for each one."""

import json
from pathlib import Path

from documents import Json, Key, canonical, digest, moment


class Log:
    """Takes over a log that has only its root. It doesn't see lines that others append later."""

    def __init__(self, state: Path, maker: Key, checker: Key) -> None:
        self._file, self._changes = state / "governance.jsonl", state / "changes"
        self._maker, self._checker = maker, checker
        self._root = self.head = json.loads(self._file.read_text())["hash"]
        self._last_change: dict[str, str] = {}
        self.lines = 1
        self._changes.mkdir(exist_ok=True)

    def enact(self, policy: Json, capability: str) -> None:
        change = {"kind": "policy", "content": policy, "bind": [capability]}
        self._append(change, f"policy/{policy['policyId']}", f"capability/{capability}")

    def bind(self, capability: str, policy: str) -> None:
        change = {"kind": "binding", "capability": capability, "policy": policy, "endpoint": None}
        self._append(change, f"capability/{capability}")

    def trust(self, key: Key, grant: str) -> None:
        change = {"kind": "key", **key.signatory, "publicKey": key.public, "admin": False, "grants": [grant]}
        self._append(change, f"person/{key.person}")

    def revoke(self, key: Key) -> None:
        self._append({"kind": "revoke", **key.signatory}, f"person/{key.person}")

    def trust_source(self, key: Key) -> None:
        self._append({"kind": "source", "name": key.person, "publicKey": key.public}, f"source/{key.person}")

    def _append(self, change: Json, *subjects: str) -> None:
        proposal = {"type": "proposal", "version": 1, "root": self._root, "maker": self._maker.signatory}
        proposal |= {"proposedAt": moment(), "reason": "For a benchmark", "change": change}
        proposal = self._maker.seal(proposal | {"replaces": {name: self._last_change.get(name) for name in subjects}})
        change_id = digest(proposal)
        (self._changes / f"{change_id}.json").write_text(json.dumps(proposal, indent=2))
        self._last_change |= dict.fromkeys(subjects, change_id)

        line = {"type": "step-up", "version": 1, "seq": self.lines + 1, "prev": self.head, "at": moment()}
        line |= {"changeId": change_id, "action": "approve", "checker": self._checker.signatory}
        self.lines, self.head = line["seq"], digest(line)
        with self._file.open("a") as file:
            file.write(canonical(self._checker.seal(line) | {"hash": self.head}) + "\n")
