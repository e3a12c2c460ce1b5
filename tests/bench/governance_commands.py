"""The commands that read or extend a governance log, on a log or a policy of any size."""

import itertools
import uuid
from collections.abc import Callable

import answers
import gate_commands
import traffic
from documents import Json, Key
from measure import Command
from scaling import Build
from workspace import JSON, Bench, Gate

import policies

# Each run of these adds a line or a proposal.
FEW_ROUNDS = 7

# The words of a new `propose` each time.
Drafts = Callable[[], list[object]]


def on_log(command: Callable[[Gate], Command]) -> Build:
    return lambda bench, lines: command(bench.kept(_long_log, lines))


def on_policy(command: Callable[[Gate, Drafts], Command]) -> Build:
    """Each draft is a new version of a policy of that many rules, with another maximum."""

    def build(bench: Bench, rules: int) -> Command:
        policy: Json = policies.of_conditions(policies.keyed(bench.rng(), rules))
        gate, versions = Gate(bench, policy), itertools.count(1)

        def draft() -> list[object]:
            policy["policyVersion"] = f"1.{next(versions)}.0"
            next(rule for rule in policy["rules"] if rule["id"] == "above-maximum")["condition"]["value"] += 1
            return ["policy", gate.write_policy(policy)]

        return command(gate, draft)

    return build


def propose(gate: Gate, drafts: Drafts | None = None) -> Command:
    draft = drafts or _new_keys(gate)
    return gate.command(
        "propose", check=answers.says('"id"'), prepare=lambda: [*draft(), *gate.as_maker(), *JSON], rounds=FEW_ROUNDS
    )


def approve(gate: Gate, drafts: Drafts | None = None) -> Command:
    return _answer(gate, drafts, "approved", "approve", *gate.as_checker())


def reject(gate: Gate) -> Command:
    return _answer(gate, None, "rejected", "reject", "--reason", "Not wanted", *gate.as_checker())


def show_change(gate: Gate, drafts: Drafts) -> Command:
    return gate.command("changes", gate.propose(*drafts()), check=answers.says("looser"))


def status(gate: Gate) -> Command:
    return gate.command("status", check=answers.says(gate.manager.person))


def changes(gate: Gate) -> Command:
    return gate.command("changes", check=answers.says(traffic.ACTION))


def in_effect(gate: Gate) -> Command:
    return gate.command("in-effect", traffic.ACTION, *JSON, check=answers.has(capability=traffic.ACTION))


def evaluate(gate: Gate) -> Command:
    return gate.command("eval", gate.signed_request(), *JSON, check=answers.APPROVED)


def sign(gate: Gate) -> Command:
    return gate_commands.sign(gate, gate.write("unsigned.json", traffic.refund(0)))


def on_one_decision(command: str, answer: str) -> Callable[[Gate], Command]:
    def build(gate: Gate) -> Command:
        (decision,) = gate.leave_waiting(1)
        return gate.command(command, decision, check=answers.says(answer))

    return build


def pending(gate: Gate) -> Command:
    return gate.command("pending", *JSON, check=answers.lists(1))


def copy_log(gate: Gate) -> Command:
    check = answers.says('"lines"')
    return gate.command("gate", "log", *JSON, check=check, prepare=gate.afresh("copy"), rounds=FEW_ROUNDS)


def _answer(gate: Gate, drafts: Drafts | None, standing: str, *words: object) -> Command:
    draft = drafts or _new_keys(gate)
    check = answers.has(status=standing)
    return gate.command(*words, *JSON, check=check, prepare=lambda: [gate.propose(*draft())], rounds=FEW_ROUNDS)


def _new_keys(gate: Gate) -> Drafts:
    return lambda: ["key", gate.public_key(Key(f"new-{uuid.uuid4().hex}")), "--may-sign", traffic.ACTION]


def _long_log(bench: Bench, lines: int) -> Gate:
    """Its gate has seen every line, as a working gate has, and one refusal waits."""
    gate = Gate(bench, lasting=True).grow_log(lines)
    gate.leave_waiting(1)
    return gate
