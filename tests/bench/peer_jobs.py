"""The same work done by Countersign and by the best tool that we know for it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import answers
import authoring
import tables
import traffic
from measure import Check, Command, in_turn
from tables import Job, Row, Table
from workspace import Bench, Gate, Workspace

import policies

TRANSLATIONS = Path(__file__).resolve().parent / "refund"
CEDAR, REGO, JSONLOGIC = (TRANSLATIONS / f"policy.{language}" for language in ["cedar", "rego", "jsonlogic"])
SCHEMA = ("--schema", TRANSLATIONS / "policy.cedarschema")
CEDAR_ACTION = 'Action::"refund"'
QUERY = "data.customer_refund.matched"
LIBRARIES = "countersign-peers"


@dataclass(frozen=True)
class Peer:
    name: str
    # How many times as fast as this peer we mean to be.
    target: int
    # Its command line, which starts with a program to find on PATH.
    words: list[object]
    check: Check
    also_needs: tuple[str, ...] = ()

    def missing(self) -> list[str]:
        return [program for program in [str(self.words[0]), *self.also_needs] if not shutil.which(program)]


# The size of the work, our command, and the peers, which run in the same folder.
Contest = tuple[str, Command, list[Peer]]


def eval_one(bench: Bench) -> Contest:
    space, request = Workspace(bench), traffic.claiming(traffic.refund(1))
    file = space.write("request.json", request)
    ours = space.command("eval", file, "--policy", policies.EXAMPLE, "--assume-signed", check=answers.says("APPROVED"))
    question = {"principal": 'Assistant::"support"', "action": CEDAR_ACTION, "resource": 'Order::"ORD-1"'}
    cedar = ["cedar", "authorize", "--policies", CEDAR, *SCHEMA, "--entities", space.write("entities.json", [])]
    cedar += ["--request-json", space.write("cedar.json", question | {"context": request["signals"]})]
    opa = ["opa", "eval", "--data", REGO, "--input", file, QUERY]
    peers = [
        Peer("`cedar authorize`", 2, cedar, answers.says("ALLOW")),
        Peer("`opa eval`", 6, opa, answers.says('"signed-refund"')),
    ]
    return "1 request", ours, peers


def eval_stream(bench: Bench) -> Contest:
    space, count = Workspace(bench), bench.scaled(200_000)
    requests = space.write_lines(traffic.mixed(bench.rng(), count))
    rules = [traffic.rule_for(request) for request in traffic.mixed(bench.rng(), count)]
    words = ["eval", "--stream", requests, "--policy", policies.EXAMPLE, "--assume-signed"]
    ours = space.command(*words, check=lambda out: list(answers.values(out, "matchedRuleId")) == rules, codes=(0, 1))

    def same_rules(output: Path) -> bool:
        return output.read_text().replace('"', "").split() == rules

    peers = [
        Peer("datalogic-rs", 2, [LIBRARIES, "jsonlogic", JSONLOGIC, requests], same_rules),
        Peer("regorus", 10, [LIBRARIES, "rego", REGO, QUERY, requests], same_rules),
    ]
    return f"{count:,} requests", ours, peers


def lint(bench: Bench) -> Contest:
    space, count = Workspace(bench), bench.scaled(1000)
    variants = authoring.variants(bench, count).items()
    for name, maximum in variants:
        space.write(f"rego/{name}/policy.rego", policies.variant(REGO, name, maximum))
    every_cedar = space.write("every.cedar", "\n".join(policies.variant(CEDAR, *variant) for variant in variants))
    cedar = ["cedar", "validate", *SCHEMA, "--policies", every_cedar]
    opa = ["opa", "check", "--strict", space.folder / "rego"]
    peers = [
        Peer("`cedar validate`", 4, cedar, answers.says("validation passed")),
        Peer("`opa check --strict`", 10, opa, lambda output: not output.read_text()),
    ]
    return f"{count:,} policies", authoring.lint_files(bench, count), peers


def diff(bench: Bench) -> Contest:
    space, raised = Workspace(bench), ("customer-refund", 150_000)
    new = space.write("new.json", policies.refund(*raised))
    ours = space.command("diff", policies.EXAMPLE, new, check=answers.says("looser"), codes=(1,))
    cedar = ["cedar", "symcc", "--cvc5-path", shutil.which("cvc5"), *SCHEMA, "--principal-type", "Assistant"]
    cedar += ["--action", CEDAR_ACTION, "--resource-type", "Order", "equivalent", "--policies1", CEDAR]
    cedar += ["--policies2", space.write("new.cedar", policies.variant(CEDAR, *raised))]
    return "1 change", ours, [Peer("`cedar symcc`", 4, cedar, answers.says("DOES NOT HOLD"), ("cvc5",))]


def decide_stream(bench: Bench) -> Contest:
    count = bench.scaled(20_000)
    peer = _signatures("one strict verification and one signing each", 1, count, count)
    return f"{count:,} approvals", Gate(bench).decide_approvals(bench.rng(), count), [peer]


def replay(bench: Bench) -> Contest:
    gate, count = Gate(bench), bench.scaled(40_000)
    gate.decide_approvals(bench.rng(), count).run()
    peer = _signatures("two strict verifications each", 4, 2 * count, 0)
    return f"{count:,} approvals", gate.replay_export(count), [peer]


def _signatures(name: str, target: int, checks: int, signings: int) -> Peer:
    return Peer(name, target, [LIBRARIES, "ed25519", checks, signings], lambda output: answers.read(output) == checks)


def _job(name: str, contest: Callable[[Bench], Contest]) -> Job:
    def rows(bench: Bench) -> list[Row]:
        size, ours, peers = contest(bench)
        theirs = [
            Command([shutil.which(str(peer.words[0])), *peer.words[1:]], ours.folder, ours.env, peer.check)
            for peer in peers
            if not peer.missing()
        ]
        our_cost, *their_costs = in_turn([ours, *theirs])

        def against(peer: Peer) -> Row:
            if missing := peer.missing():
                return [f"skipped: `{missing[0]}` is not on PATH"]
            seconds = their_costs.pop(0).seconds
            ratio = seconds / our_cost.seconds
            return [tables.duration(seconds), f"{ratio:.2f}x", tables.target(f"{peer.target}x", ratio >= peer.target)]

        return [[size, *tables.costs(our_cost), peer.name, *against(peer)] for peer in peers]

    return Job(name, rows)


TABLES = [
    Table(
        "Beside the peers",
        ["Size", "Time", "CPU time", "Peak memory", "Peer", "Peer's time", "Ratio", "Target"],
        [
            _job("`eval`", eval_one),
            _job("`eval --stream`", eval_stream),
            _job("`lint`", lint),
            _job("`diff`", diff),
            _job("`decide --stream`", decide_stream),
            _job("`replay`", replay),
        ],
    )
]
