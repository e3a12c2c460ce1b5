"""Every other command, on inputs unlike those of the other suites, so that one worse than linear stands out."""

from collections.abc import Callable
from functools import partial

import answers
import authoring
import gate_commands as gates
import governance_commands as admin
import ledger
import tables
from documents import Key
from measure import Command, in_turn
from scaling import COLUMNS, scaling
from tables import Job, Table
from workspace import JSON, Bench, Gate, Workspace

import policies

ANALYSES = ["eval --stream", "lint", "diff", "test --generate", "test --mutate"]
# Each shape of policy, at its full size, and the commands to run on it.
SHAPES = [
    ("comparisons", policies.comparisons, 100, "rules", ["eval --stream", "test --generate", "test --mutate"]),
    ("keyed by a string", policies.keyed, 300, "rules", ["test", "test --generate", "test --mutate"]),
    ("keyed by a string", policies.keyed, 10_000, "rules", ["hash", "eval", "eval --explain"]),
    ("prefixes and suffixes", policies.affixes, 200, "rules", ANALYSES),
    ("patterns", policies.patterns, 100, "rules", ANALYSES),
    ("array operators", policies.arrays, 200, "rules", ANALYSES),
    ("a long `in`", policies.long_list, 2000, "values", ANALYSES),
    ("many signals", policies.many_signals, 300, "signals", ANALYSES),
    ("a long string", policies.long_string, 800_000, "characters", ["eval", "eval --explain"]),
    ("a long array", policies.long_array, 50_000, "items", ["eval", "eval --explain"]),
]
ON_LONG_LOG = {
    "`status`": admin.status,
    "`changes`": admin.changes,
    "`in-effect`": admin.in_effect,
    "`eval` with a state": admin.evaluate,
    "`sign`": admin.sign,
    "`pending`": admin.pending,
    "`records` of one id": admin.on_one_decision("records", "REJECTED"),
    "`replay` of one id": admin.on_one_decision("replay", "1 of 1 record reproduced"),
    "`gate log`": admin.copy_log,
    "`propose key`": admin.propose,
    "`approve`": admin.approve,
    "`reject`": admin.reject,
}
ON_LARGE_POLICY = {
    "`propose policy`": admin.propose,
    "`changes` of one id": admin.show_change,
    "`approve`": admin.approve,
}
RECORDS, ITEMS, WAITING = 50_000, 8_000, 20_000


def _plain(line: str, answer: str, makes: str | None = None) -> Job:
    """A command line that needs nothing but a key, which it calls KEY. It `makes` a folder, named last."""

    def build(bench: Bench) -> Command:
        space = Workspace(bench)
        files = {"KEY": space.private_key(Key("priya")), "PASSPHRASE": space.write("passphrase.txt", "a long phrase")}
        words = [files.get(word, word) for word in line.split()]
        return space.command(*words, check=answers.says(answer), prepare=space.afresh(makes) if makes else tuple)

    return _fixed(f"`{line}`", build)


def _init(bench: Bench) -> Command:
    space = Workspace(bench)
    admins = [f"--admin={space.public_key(Key(person))}" for person in ["asha", "ravi"]]
    return space.command("init", *admins, *JSON, "--state", check=answers.says('"root"'), prepare=space.afresh("state"))


def _manual(bench: Bench) -> Command:
    space = Workspace(bench)
    page = space.folder / "man/countersign.1"
    return space.command("man", check=lambda _: page.exists(), prepare=space.afresh("man"))


def _on_gate(line: str, answer: str) -> Job:
    return _fixed(f"`{line}`", lambda bench: Gate(bench).command(*line.split(), check=answers.says(answer), rounds=7))


def _fixed(name: str, build: Callable[[Bench], Command]) -> Job:
    return Job(name, lambda bench: [tables.costs(*in_turn([build(bench)]))])


AUTHORS = [
    scaling(f"`{command}`, {name}", size, unit, authoring.on(shape, command))
    for name, shape, size, unit, commands in SHAPES
    for command in commands
]
ADMINS = [
    *(scaling(f"{name}, long log", 5000, "lines", admin.on_log(job)) for name, job in ON_LONG_LOG.items()),
    *(scaling(f"{name}, large policy", 1000, "rules", admin.on_policy(job)) for name, job in ON_LARGE_POLICY.items()),
]
GATE = [
    scaling("`decide --stream`, two limits", 10_000, "requests", gates.limited),
    scaling(f"`decide --stream`, {gates.STREAMED} requests under many limits", 50, "limits", gates.many_limits),
    scaling("`eval`, limits over a full window", RECORDS, "records", gates.after_limited),
    scaling("`decide --stream`, attested", 10_000, "requests", gates.attested),
    scaling("`decide --stream`, 20 requests, many attestations", 200, "facts", lambda b, n: gates.attested(b, 20, n)),
    scaling("`decide --stream`, hybrid gate", 2000, "requests", gates.hybrid),
    scaling("`decide --stream --release`", 2000, "requests", gates.released_stream),
    scaling("`decide --stream`, refusals that wait", 10_000, "requests", gates.refused_stream),
    scaling("`decide`, large parameters", ITEMS, "items", gates.decide_large),
    scaling("`sign`, large parameters", ITEMS, "items", gates.sign_large),
    scaling("`release`, large parameters", ITEMS, "items", gates.release_large),
    scaling("`pending` as a table", WAITING, "waiting", partial(gates.pending, form="human")),
    scaling("`pending` as JSON", WAITING, "waiting", partial(gates.pending, form="json")),
    scaling("`sign` of one id", WAITING, "waiting", gates.sign_waiting),
]
AUDITORS = [
    scaling("`records` as CSV", RECORDS, "records", partial(ledger.records, form="csv")),
    scaling("`records` as a table", RECORDS, "records", partial(ledger.records, form="human")),
    scaling("`records --approver`", RECORDS, "records", partial(ledger.records, filters=["--approver", "priya"])),
    scaling("`report`", RECORDS, "records", ledger.report),
    scaling("`replay --against`", RECORDS, "records", gates.replay_against),
    scaling("`replay`, two limits", RECORDS, "records", gates.replay_limited),
    scaling("`replay`, hybrid gate", 2000, "records", gates.replay_hybrid),
]
FIXED = [
    _plain("key new asha --no-passphrase --out-dir", "asha", makes="new"),
    _plain("key new asha --passphrase-file PASSPHRASE --out-dir", "asha", makes="new"),
    _plain("key show KEY", "priya"),
    _plain("sign --capability shop:refund --resource-id 7 --key KEY", '"nonce"'),
    _plain("attest --source orders --claim paid --subject 7 --value true --key KEY", '"observed"'),
    _plain("step-up --private-key-file KEY --key-id k --pending-policy-change-id 7 --action approve", '"nonce"'),
    _plain("schema policy", "policyId"),
    _plain("completions bash", "countersign"),
    _fixed("`man`", _manual),
    _plain("demo", "reproduced", makes="demo"),
    _fixed("`init`", _init),
    _on_gate("gate new", "gate-"),
    _on_gate("gate new --hybrid", "gate-"),
]

TABLES = [
    Table("Authors' commands", COLUMNS, AUTHORS),
    Table("Commands on governance", COLUMNS, ADMINS),
    Table("The gate and its approvers", COLUMNS, GATE),
    Table("Auditors' commands", COLUMNS, AUDITORS),
    Table("Commands with no size", ["Time", "CPU time", "Peak memory"], FIXED),
]
