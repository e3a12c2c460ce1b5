"""Check Countersign's evidence without Countersign: verify.py STATE-DIR EXPORT.jsonl

Written from docs/formats.md alone. It checks who signed what, and in which order. It doesn't evaluate policies, so it
leaves rules, limits, attestations, grants and expiry to `countersign replay`. Needs `pip install cryptography rfc8785`.
"""

import base64
import copy
import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PublicKey

Object = dict[str, Any]

# The y coordinates of Ed25519's points of small order, which OpenSSL accepts and Countersign doesn't.
P = 2**255 - 19
Y8 = 0x05FC536D880238B13933C6D305ACDFD5F098EFF289F4C345B027B2C28F95E826
SMALL_ORDER = {0, 1, P - 1, Y8, P - Y8}


class Fault(Exception):
    """The evidence breaks a rule of the format."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise Fault(fault)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Say where a fault is. A missing file, or a member that is missing or mistyped, is one too."""
    try:
        yield
    except Fault as fault:
        raise Fault(f"{place}: {fault}") from None
    except (OSError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise Fault(f"{place}: missing or malformed ({type(error).__name__}: {error})") from None


def parse(text: str) -> Any:
    def members(pairs: list[tuple[str, Any]]) -> Object:
        require(len(dict(pairs)) == len(pairs), "duplicate-key")
        return dict(pairs)

    def number(digits: str) -> float:
        require(abs(float(digits)) < 2**53, "number-too-large")
        return float(digits)

    def constant(_: str) -> None:
        raise Fault("syntax")

    try:
        value = json.loads(
            text, object_pairs_hook=members, parse_int=number, parse_float=number, parse_constant=constant
        )
        json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError:
        raise Fault("syntax") from None
    except UnicodeEncodeError:
        raise Fault("lone-surrogate") from None
    return value


def lines(path: Path) -> list[tuple[int, str]]:
    # Not splitlines(), which also splits at a U+2028 inside a string.
    return [(n, line) for n, line in enumerate(path.read_bytes().decode().split("\n"), 1) if line.strip(" \t\r")]


def digest(value: Any) -> str:
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()


def without(document: Object, *names: str) -> Object:
    return {name: value for name, value in document.items() if name not in names}


def raw(text: str) -> bytes:
    data = base64.b64decode(text)
    require(base64.b64encode(data).decode() == text, "base64 is not canonical")
    return data


def gate_id(key: Object) -> str:
    return "gate-" + hashlib.sha256(raw(key["publicKey"]) + raw(key.get("mlDsa65", ""))).hexdigest()[:20]


def check_signature(signed: Any, signature: Object, key: Object) -> None:
    """Check a signature of C(signed) against a key of the form {publicKey, mlDsa65?}."""
    text, public, value = rfc8785.dumps(signed), raw(key["publicKey"]), raw(signature["value"])
    for point in public, value[:32]:
        require(int.from_bytes(point, "little") % 2**255 % P not in SMALL_ORDER, "a point has small order")
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(value, text)
        if "mlDsa65" in key:
            MLDSA65PublicKey.from_public_bytes(raw(key["mlDsa65"])).verify(raw(signature["mlDsa65"]), text)
    except InvalidSignature:
        raise Fault("a signature does not verify") from None


def check_sealed(document: Object, types: set[str], key_id: str, key: Object) -> None:
    require(document["type"] in types and rfc8785.dumps(document["version"]) == b"1", "unexpected type or version")
    require(("request" in document) == (document["type"] in ("decision", "release")), "a request is missing or astray")
    signed, seal = without(document, "hash", "signature", "request"), document["signature"]
    require(document.get("hash") == (None if document["type"] == "proposal" else digest(signed)), "wrong hash")
    require(seal.keys() == {"algorithm", "keyId", "value"} | (key.keys() & {"mlDsa65"}), "the seal has wrong members")
    require(seal["algorithm"] == "ed25519" and seal["keyId"] == key_id, "the seal names another algorithm or key")
    check_signature(signed, seal, key)


@dataclass
class State:
    """What is trusted as of one line of the log."""

    seq: int
    gate: Object
    keys: dict[tuple[str, str], Object]  # the unrevoked ones, by person and key id
    policies: dict[str, str] = field(default_factory=dict)  # name: content hash
    bindings: dict[str, str | None] = field(default_factory=dict)  # capability: policy name
    last_change: dict[str, str] = field(default_factory=dict)  # subject: change id
    ends: dict[str, Object] = field(default_factory=dict)  # retired gate: where its chain ends

    def is_admin(self, who: Object) -> bool:
        return self.keys.get((who["person"], who["keyId"]), {}).get("admin") is True

    def apply(self, change: Object) -> None:
        match change["kind"]:
            case "policy":
                self.policies[change["content"]["policyId"]] = digest(change["content"])
                self.bindings |= dict.fromkeys(change["bind"], change["content"]["policyId"])
            case "binding":
                self.bindings[change["capability"]] = change["policy"]
            case "key":
                self.keys[change["person"], change["keyId"]] = change
            case "revoke":
                for person, key_id in list(self.keys):
                    if person == change["person"] and change["keyId"] in (None, key_id):
                        del self.keys[person, key_id]
            case "gate":
                self.ends[gate_id(self.gate)] = change["previous"]
                self.gate = change["gate"]


def subjects(change: Object) -> list[str]:
    match change["kind"]:
        case "policy":
            return [f"policy/{change['content']['policyId']}", *(f"capability/{name}" for name in change["bind"])]
        case "binding":
            return [f"capability/{change['capability']}"]
        case "key" | "revoke":
            return [f"person/{change['person'].lower()}"]
        case "source":
            return [f"source/{change['name']}"]
        case "gate":
            return ["gate"]
    raise Fault("unknown kind of change")


def check_log(folder: Path) -> dict[str, State]:
    """Return the state after each line, by that line's hash."""
    with at("governance.jsonl"):
        (number, text), *step_ups = lines(folder / "governance.jsonl")
    with at(f"governance.jsonl line {number}"):
        root = parse(text)
        check_sealed(root, {"root"}, gate_id(root["gate"]), root["gate"])
        require(root["seq"] == 1 and root["prev"] is None, "the chain is broken")
        state = State(1, root["gate"], {(a["person"], a["keyId"]): a | {"admin": True} for a in root["admins"]})
    head, states = root["hash"], {root["hash"]: state}
    known, closed, checkers = dict(state.keys), set(), {}
    for number, text in step_ups:
        with at(f"governance.jsonl line {number}"):
            line, state = parse(text), copy.deepcopy(state)
            change_id, checker = line["changeId"], line["checker"]
            state.seq += 1
            require(line["seq"] == state.seq and line["prev"] == head, "the chain is broken")
            require(state.is_admin(checker), "the checker is not an admin")
            check_sealed(line, {"step-up"}, checker["keyId"], known[checker["person"], checker["keyId"]])
            require(change_id not in closed, "the change was already closed")
            with at(f"changes/{change_id}.json"):
                proposal = parse((folder / "changes" / f"{change_id}.json").read_bytes().decode())
                maker, change = proposal["maker"], proposal["change"]
                require(digest(proposal) == change_id, "its id is not its hash")
                require(proposal["root"] == root["hash"], "it names another root")
                check_sealed(proposal, {"proposal"}, maker["keyId"], known[maker["person"], maker["keyId"]])
            if line["action"] == "reject":
                closed.add(change_id)
            else:
                require(line["action"] == "approve", "unknown action")
                counted = {who["person"] for who in checkers.setdefault(change_id, []) if state.is_admin(who)}
                require(state.is_admin(maker), "the maker is not an admin")
                require(
                    checker["person"] not in counted | {maker["person"]}, "the checker is the maker or counts already"
                )
                current = {subject: state.last_change.get(subject) for subject in subjects(change)}
                require(proposal["replaces"] == current, "the proposal is stale")
                checkers[change_id].append(checker)
                if len(counted) + 1 >= root["checkers"]:
                    state.apply(change)
                    state.last_change |= dict.fromkeys(current, change_id)
                    known |= state.keys
                    closed.add(change_id)
            head = line["hash"]
            states[head] = state
    return states


@dataclass
class Chain:
    """How far one gate's records have got."""

    seq: int = 0
    hash: str | None = None
    link: str | None = None
    governance_seq: int = 0
    approved_at: str = ""
    spent: set[tuple[str, str]] = field(default_factory=set)
    due: set[tuple[str, str]] = field(default_factory=set)  # the releases and outcomes that may yet come


def find_approval(request: Object, named: Object, state: State) -> Object:
    """Return the signed payload that an item of approvedBy names. The request may also carry look-alikes."""
    signer = named["approverId"], named["keyId"]
    require(signer in state.keys, "an approval's key is unknown or revoked")
    for value in request["signals"].values():
        for item in value if isinstance(value, list) else [value]:
            with suppress(Fault), at("approval"):
                payload = item["payload"]
                require(payload["issuer"] | {"approvalId": payload["approvalId"]} == named, "not this one")
                check_signature(payload, item["signature"], state.keys[signer])
                return payload
    raise Fault("an approval is missing or does not verify")


def check_approvals(record: Object, state: State) -> set[tuple[str, str]]:
    """Return what the record's approvals use up."""
    request, used = record["request"], set()
    intent = {name: value for name, value in request["intent"].items() if name in ("action", "target", "parameters")}
    require(record["approvedBy"], "approved by nobody")
    for named in record["approvedBy"]:
        payload = find_approval(request, named, state)
        constraints = payload.get("constraints", {})
        require(constraints.get("intentHash") in (None, digest(intent)), "an approval is for another intent")
        require(constraints.get("gate") in (None, record["gate"]), "an approval is for another gate")
        used.add(("nonce", payload["nonce"]))
        if "refusal" in constraints:
            used.add(("refusal", constraints["refusal"]))
    return used


def check_record(record: Object, states: dict[str, State], chain: Chain) -> None:
    require(record["governanceHead"] in states, "its governance line is not in the log")
    state = states[record["governanceHead"]]
    require(record["gate"] == gate_id(state.gate), "governance names another gate")
    check_sealed(record, {"decision", "release", "outcome"}, record["gate"], state.gate)
    require("request" not in record or record["requestHash"] == digest(record["request"]), "wrong requestHash")
    require(record["seq"] == chain.seq + 1 and record["prev"] == chain.link, "the chain is broken")
    require(state.seq >= chain.governance_seq, "governanceHead moves back")
    require(record["evaluatedAt"] >= chain.approved_at, "it is earlier than the last approval")
    approved = record["type"] == "decision" and record["outcome"] == "APPROVED"
    grants = approved or record["type"] == "release"
    if grants or "contentHash" in record.get("policy", {}):
        in_effect = state.policies.get(state.bindings.get(record["request"]["intent"]["action"]))
        require(in_effect and record["policy"]["contentHash"] == in_effect, "its policy was not in effect")
    used = check_approvals(record, state) if grants else set()
    if approved:
        require(chain.spent.isdisjoint(used), "an approval is used twice")
        chain.spent |= used
        chain.approved_at = record["evaluatedAt"]
    if record["type"] != "decision":
        require((record["type"], record["decisionId"]) in chain.due, "it repeats, or follows no approval or release")
        chain.due.remove((record["type"], record["decisionId"]))
    if grants:
        chain.due.add(("release" if approved else "outcome", record["decisionId"]))
    chain.seq, chain.hash, chain.governance_seq = chain.seq + 1, record["hash"], state.seq
    chain.link = digest(without(record, "request"))


def verify(folder: Path, export: Path) -> str:
    states = check_log(folder)
    chains: dict[str, Chain] = {}
    with at(export.name):
        records = lines(export)
    for number, text in records:
        with at(f"{export.name} line {number}"):
            record = parse(text)
            check_record(record, states, chains.setdefault(record["gate"], Chain()))
    for gate, end in list(states.values())[-1].ends.items():
        if gate in chains and end["end"] != "lost":
            with at(export.name):
                last = {"end": "last", "seq": chains[gate].seq, "hash": chains[gate].hash}
                require(end == last, f"the chain of {gate} does not end where governance says")
    return f"verified: {len(states)} log lines, {len(records)} records, root {next(iter(states))}"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        print("usage: verify.py STATE-DIR EXPORT.jsonl", file=sys.stderr)
        sys.exit(2)
    try:
        print(verify(Path(sys.argv[1]), Path(sys.argv[2])))
    except Fault as fault:
        sys.exit(f"fault: {fault}")
