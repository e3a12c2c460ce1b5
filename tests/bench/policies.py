"""Policies of any size: the example refund, many rules in three shapes, and each family of operators."""

import json
import random
from collections.abc import Callable
from pathlib import Path

from documents import Json

EXAMPLE = Path(__file__).resolve().parents[2] / "policies/customer-refund/1.0.0/policy.json"
EXAMPLE_MAXIMUM = 100_000
TYPES = {bool: "boolean", int: "number", str: "string", list: "array"}

# Conditions, and signals that meet none of them unless their maker says so.
Conditions = tuple[list[Json], dict[str, Json]]
Shape = Callable[[random.Random, int], Conditions]


def variant(source: Path, name: str, maximum: int) -> str:
    """The example refund, in any policy language, under another name and with another maximum."""
    text = source.read_text().replace(str(EXAMPLE_MAXIMUM), str(maximum))
    return text.replace("customer-refund", name).replace("customer_refund", name.replace("-", "_"))


def refund(name: str = "customer-refund", maximum: int = EXAMPLE_MAXIMUM) -> Json:
    return json.loads(variant(EXAMPLE, name, maximum))


def fact(signal: str, operator: str, value: Json) -> Json:
    return {"fact": signal, "operator": operator, "value": value}


def of_conditions(conditions: Conditions, approves: Callable[[int], bool] = lambda _: False) -> Json:
    """The example refund, with a rule for each condition just before the rule that approves."""
    (tests, signals), policy = conditions, refund()
    policy["signalsSchema"] |= {name: TYPES[type(value)] for name, value in signals.items()}
    policy["unboundSignalReasons"] |= dict.fromkeys(signals, "Made up for a benchmark.")
    policy["rules"][-2:-2] = [_rule(at, test, approves(at)) for at, test in enumerate(tests)]
    return policy


def with_limits(count: int) -> Json:
    """Totals for each customer and counts for everyone, over different windows, that are never reached."""
    total = {"sum": "parameters.amount", "per": "parameters.customerId"}
    limits = [
        {
            "id": f"limit-{at}",
            "window": f"{24 + at}h",
            "max": 10**14,
            "reason": "Too much.",
            **({} if at % 2 else total),
        }
        for at in range(count)
    ]
    return refund() | {"limits": limits}


def with_sources(source: str, claims: list[str]) -> Json:
    """Refuses unless the source attests each claim about the order."""
    policy = of_conditions(([fact(claim, "eq", False) for claim in claims], dict.fromkeys(claims, True)))
    declaration = {"source": source, "subject": "parameters.orderId", "maxAgeSeconds": 3600}
    policy["signalSources"] = {claim: {**declaration, "claim": claim} for claim in claims}
    policy["unboundSignalReasons"] = refund()["unboundSignalReasons"]
    return policy


def comparisons(rng: random.Random, count: int) -> Conditions:
    """Three comparisons in each rule, over 30 numbers."""
    signals = {f"score{at}": rng.randrange(1000) for at in range(30)}
    tests: list[Json] = []
    while len(tests) < count:
        parts = [(name, rng.random() < 0.5, rng.randrange(1000)) for name in rng.sample(sorted(signals), 3)]
        # Leaving one point unmatched keeps the last rules reachable.
        if any((signals[name] > bound) != above for name, above, bound in parts):
            tests.append({"all": [fact(name, "gt" if above else "lte", bound) for name, above, bound in parts]})
    used = {part["fact"] for test in tests for part in test["all"]}
    return tests, {name: value for name, value in signals.items() if name in used}


def ranges(rng: random.Random, count: int) -> Conditions:
    """Bands of one number, in no order."""
    lows = rng.sample(range(0, 100 * count, 100), count)
    return [fact("weight", "between", [low, low + rng.randrange(1, 100)]) for low in lows], {"weight": -1}


def keyed(rng: random.Random, count: int) -> Conditions:
    """A threshold for each value of a string."""
    tests = [
        {"all": [fact("merchant", "eq", f"merchant-{at}"), fact("refundAmount", "gt", rng.randrange(1, 90_000))]}
        for at in range(count)
    ]
    return tests, {"merchant": "merchant-new"}


def affixes(_: random.Random, count: int) -> Conditions:
    tests = [
        fact("path", "starts_with", f"/shop/{at}/") if at % 2 else fact("path", "ends_with", f".v{at}.bak")
        for at in range(count)
    ]
    return tests, {"path": "/shop/main/orders.csv"}


def patterns(_: random.Random, count: int) -> Conditions:
    tests = [fact("note", "matches", rf"^team{at}-[a-z]{{2,12}}/\w+#\d{{1,6}}$") for at in range(count)]
    return tests, {"note": "team-none/returns#12"}


def arrays(_: random.Random, count: int) -> Conditions:
    operators = ["contains_any", "contains_all"]
    tests = [fact("tags", operators[at % 2], [f"tag-{at}-{part}" for part in "abc"]) for at in range(count)]
    return tests, {"tags": [f"other-{at}" for at in range(20)]}


def long_list(_: random.Random, count: int) -> Conditions:
    """One rule, with that many values."""
    return [fact("account", "in", [f"account-{at}" for at in range(count)])], {"account": "account-new"}


def many_signals(_: random.Random, count: int) -> Conditions:
    signals = {f"level{at}": at for at in range(count)}
    return [fact(name, "gt", value) for name, value in signals.items()], signals


def long_string(rng: random.Random, length: int) -> Conditions:
    """A few searches through one text of that length."""
    tests = [
        fact("message", "matches", r"\b\d{4}-\d{4}-\d{4}\b"),
        fact("message", "ends_with", "!"),
        fact("message", "length_gt", 1_000_000),
    ]
    return tests, {"message": "".join(rng.choices('abcdefgh 0123\n"', k=length))}


def long_array(rng: random.Random, length: int) -> Conditions:
    return arrays(rng, 20)[0], {"tags": [f"other-{at}" for at in range(length)]}


def _rule(at: int, test: Json, approves: bool) -> Json:
    signed = {"all": [{"fact": "managerApproved", "operator": "is_true"}, *test.get("all", [test])]}
    outcome = {"action": "approve" if approves else "reject", "reason": f"Rule {at} matched."}
    return {"id": f"rule-{at}", "condition": signed if approves else test, "outcome": outcome}
