"""The commands of the gate, its approvers and its auditors, on inputs of any size."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import answers
import ledger
import traffic
from documents import Json, Key
from measure import Command
from workspace import JSON, Bench, Gate

import policies

STREAMED = 500


def limited(bench: Bench, count: int) -> Command:
    return Gate(bench, policies.with_limits(2)).decide_approvals(bench.rng(), count)


def many_limits(bench: Bench, limits: int) -> Command:
    return Gate(bench, policies.with_limits(limits)).decide_approvals(bench.rng(), STREAMED)


def after_limited(bench: Bench, count: int) -> Command:
    gate = bench.kept(_limited_gate, count)
    request = traffic.refund(0, customerId="customer-0")
    return gate.command("eval", gate.signed_request(request), *JSON, check=answers.APPROVED)


def replay_limited(bench: Bench, count: int) -> Command:
    return bench.kept(_limited_gate, count).replay_export(count)


def attested(bench: Bench, count: int, facts: int = 1) -> Command:
    source, claims = Key("orders"), [f"checked{at}" for at in range(facts)]
    gate = Gate(bench, policies.with_sources(source.person, claims))
    gate.log.trust_source(source)

    def requests() -> Iterator[Json]:
        for request in traffic.approvals(bench.rng(), count, gate.manager):
            order = request["intent"]["parameters"]["orderId"]
            yield request | {"attestations": [source.attestation(claim, order) for claim in claims]}

    return gate.decide_stream(requests, answers.outcomes(count))


def hybrid(bench: Bench, count: int) -> Command:
    return _hybrid_decisions(bench, count)[1]


def replay_hybrid(bench: Bench, count: int) -> Command:
    gate, decide = _hybrid_decisions(bench, count)
    decide.run()
    return gate.replay_export(count)


def released_stream(bench: Bench, count: int) -> Command:
    gate, check = Gate(bench), answers.lines_with('"authorizationId"', count)
    return gate.decide_stream(lambda: traffic.approvals(bench.rng(), count, gate.manager), check, "--release")


def refused_stream(bench: Bench, count: int) -> Command:
    """Each refusal is for a new intent, so each starts to wait."""
    gate, orders = Gate(bench), itertools.count()
    command = gate.decide_stream(
        lambda: map(traffic.refund, itertools.islice(orders, count)), answers.lines_with('"needs"', count)
    )
    return replace(command, codes=(1,))


def decide_large(bench: Bench, items: int) -> Command:
    return Gate(bench).decide_one(_large(items))


def sign_large(bench: Bench, items: int) -> Command:
    gate = Gate(bench)
    return sign(gate, gate.write("request.json", _large(items)))


def release_large(bench: Bench, items: int) -> Command:
    gate = Gate(bench)

    def approved() -> list[str]:
        return [gate.ask("decide", gate.signed_request(_large(items)))["decisionId"]]

    return gate.command("release", *JSON, check=answers.says("authorizationId"), prepare=approved)


def pending(bench: Bench, count: int, form: str) -> Command:
    gate, _ = bench.kept(_waiting, count)
    check = answers.lists(count) if form == "json" else answers.lines_with(traffic.ACTION, count)
    return gate.command("pending", "--format", form, check=check)


def sign_waiting(bench: Bench, count: int) -> Command:
    gate, ids = bench.kept(_waiting, count)
    return sign(gate, ids[0])


def sign(gate: Gate, what: object) -> Command:
    return gate.command("sign", what, "--key", gate.private_key(gate.manager), "--yes", check=answers.says('"nonce"'))


def replay_against(bench: Bench, count: int) -> Command:
    gate = ledger.filled(bench, count).gate
    draft = gate.write("draft.json", policies.refund(maximum=policies.EXAMPLE_MAXIMUM // 2))
    return gate.command(
        "replay", "--against", draft, *JSON, check=lambda output: bool(answers.read(output)["changed"]), codes=(1,)
    )


def _large(items: int) -> Json:
    return traffic.refund(0, items=[{"sku": f"SKU-{at}", "count": at, "note": "damaged"} for at in range(items)])


def _limited_gate(bench: Bench, count: int) -> Gate:
    gate = Gate(bench, policies.with_limits(2), lasting=True)
    gate.decide_approvals(bench.rng(), count).run()
    return gate


def _waiting(bench: Bench, count: int) -> tuple[Gate, list[str]]:
    gate = Gate(bench, lasting=True)
    return gate, gate.leave_waiting(count)


def _hybrid_decisions(bench: Bench, count: int) -> tuple[Gate, Command]:
    gate = Gate(bench)
    made = gate.ask("gate", "new", "--hybrid")
    gate.ask("approve", gate.propose("gate", made["publicKeyFile"]), *gate.as_checker())
    # A gate that has just replaced another takes only approvals that name it.
    gate.manager = replace(gate.manager, constraints={"gate": made["keyId"]})
    return gate, gate.decide_approvals(bench.rng(), count)
