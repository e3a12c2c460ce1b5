"""Requests under the example refund policy and those made from it."""

import random
from collections.abc import Iterator

from documents import Json, Key

from policies import EXAMPLE_MAXIMUM

ACTION = "paytm:refund"
# In `working_days`, two requests of every twenty are refused.
DAY = 20


def refund(order: int, amount: int = 1500, signals: Json = None, **parameters: Json) -> Json:
    """Lacks only a manager's signature, unless `signals` say otherwise."""
    parameters = {"orderId": f"ORD-{order}", "amount": amount, **parameters}
    return {
        "intent": {"action": ACTION, "target": "orders", "parameters": parameters},
        "policy": {"name": "customer-refund", "version": "1.0.0"},
        "signals": {"refundAmount": amount, "fraudCheckPassed": True, "refundEligible": True, **(signals or {})},
    }


def claiming(request: Json, **signals: Json) -> Json:
    """With the agent's word that a manager approved."""
    return {**request, "signals": {**request["signals"], "managerApproved": True, **signals}}


def signed(request: Json, manager: Key) -> Json:
    return claiming(request, approvalArtifact=manager.approval(request["intent"]))


def mixed(rng: random.Random, count: int) -> Iterator[Json]:
    """Unsigned requests that between them reach every rule."""
    odds = {"fraudCheckPassed": 0.9, "refundEligible": 0.9, "managerApproved": 0.7}
    for order in range(count):
        yield refund(order, rng.randint(-5_000, 115_000), {name: rng.random() < odd for name, odd in odds.items()})


def rule_for(request: Json) -> str:
    """The rule of the example refund that must match, worked out without any policy engine."""
    signals = request["signals"]
    matches = {
        "fraud": not signals["fraudCheckPassed"],
        "not-eligible": not signals["refundEligible"],
        "not-positive": signals["refundAmount"] <= 0,
        "above-maximum": signals["refundAmount"] > EXAMPLE_MAXIMUM,
        "signed-refund": signals["managerApproved"],
    }
    return next((rule for rule, matched in matches.items() if matched), "needs-manager")


def approvals(rng: random.Random, count: int, manager: Key) -> Iterator[Json]:
    return (signed(_allowed(rng, order), manager) for order in range(count))


def working_days(rng: random.Random, count: int, manager: Key) -> Iterator[Json]:
    """Mostly approvals, with some fraud, and some refusals that are signed at once and so leave nothing waiting."""
    for order in range(count):
        request = _allowed(rng, order)
        if order % DAY == DAY - 3:
            yield claiming(request, fraudCheckPassed=False)
        elif order % DAY == DAY - 1:
            yield from [request, signed(request, manager)]
        elif order % DAY != DAY - 2:
            yield signed(request, manager)


def _allowed(rng: random.Random, order: int) -> Json:
    return refund(order, rng.randint(1, EXAMPLE_MAXIMUM), customerId=f"customer-{rng.randrange(1000)}")
