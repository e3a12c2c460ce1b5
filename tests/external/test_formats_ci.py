"""Output for editors, shells and CI systems, read by the kind of program that it is meant for."""

import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from harness import POLICIES, REFUND_POLICY, program, refund
from jsonschema.validators import validator_for

EXAMPLES = {"policy": "policy.json", "request": "*.request.json", "tests": "tests.json"}
AWKWARD_PATH = "policies/a b,c%é/policy.json"


def policy(**changes):
    return json.loads(REFUND_POLICY.read_text()) | changes


def with_rule(**changes):
    first, *rest = policy()["rules"]
    return policy(rules=[first | changes, *rest])


def without(value, name):
    return {key: member for key, member in value.items() if key != name}


def validator(machine, kind):
    schema = json.loads(machine.run("schema", kind).stdout)
    dialect = validator_for(schema, default=None)
    dialect.check_schema(schema)
    return dialect(schema)


@pytest.mark.parametrize("kind", EXAMPLES)
def test_each_schema_accepts_every_example(machine, kind):
    check, files = validator(machine, kind), list(POLICIES.rglob(EXAMPLES[kind]))
    assert len(files) >= 5
    for file in files:
        assert [error.message for error in check.iter_errors(json.loads(file.read_text()))] == [], file


def test_the_schemas_allow_what_the_commands_allow(machine):
    assert validator(machine, "policy").is_valid(policy() | {"$schema": "policy.schema.json"})
    assert validator(machine, "request").is_valid(refund() | {"metadata": {"trace": 1}})


BAD_POLICIES = {
    "not-an-object": [],
    "no-rules": without(policy(), "rules"),
    "no-id": without(policy(), "policyId"),
    "bad-id": policy(policyId="a b/c"),
    "unknown-field": policy(rulez=[]),
    "unknown-type": policy(signalsSchema=policy()["signalsSchema"] | {"refundAmount": "integer"}),
    "unknown-operator": with_rule(condition={"fact": "refundAmount", "operator": "bigger", "value": 1}),
    "unknown-action": with_rule(outcome={"action": "allow", "reason": "Why not."}),
    "empty-all": with_rule(condition={"all": []}),
    "empty-condition": with_rule(condition={}),
}


@pytest.mark.parametrize("case", BAD_POLICIES)
def test_the_policy_schema_and_lint_refuse_the_same_mistakes(machine, case):
    findings = machine.json("lint", machine.write("bad.json", BAD_POLICIES[case]), code=1)["findings"]
    assert "error" in [finding["severity"] for finding in findings]
    assert not validator(machine, "policy").is_valid(BAD_POLICIES[case])


def test_the_other_schemas_and_their_commands_refuse_the_same_mistakes(machine):
    for request in [without(refund(), "intent"), refund() | {"intent": {"action": 7}}, refund() | {"signals": []}]:
        assert not validator(machine, "request").is_valid(request)
        machine.run("eval", machine.write("r.json", request), "--policy", REFUND_POLICY, code=2)
    case = {"name": "a", "signals": {}, "expect": "reject"}
    for tests in [{}, {"cases": [case | {"expect": "maybe"}]}, {"cases": [without(case, "expect")]}]:
        assert not validator(machine, "tests").is_valid(tests)
        machine.write("tests.json", tests)
        machine.run("test", machine.write("policy.json", policy()), code=2)


@pytest.fixture
def findings(machine):
    """Makes a git repository with one policy that has a warning and two that have errors."""
    machine.execute([program("git"), "init", "-q"])
    machine.write("policies/warned.json", policy(signalsSchema=policy()["signalsSchema"] | {"spare": "string"}))
    machine.write("policies/empty.json", "")
    machine.write(AWKWARD_PATH, policy(**{"100%\n::notice::[a](b) {0}": 1}))
    found = machine.json("lint", code=1)["findings"]
    assert {finding["code"] for finding in found} == {"unused-signal", "invalid-json", "unknown-field"}
    return sorted((it["file"], it["line"], it["column"], it["code"], it["severity"]) for it in found)


@pytest.mark.parametrize("start", ["root", "subfolder", "absolute"])
def test_sarif_places_each_finding_in_the_repository(machine, findings, start):
    folder = machine.dir / "policies"
    path, cwd = {"root": ("./policies", machine.dir), "subfolder": (".", folder), "absolute": (folder, "/")}[start]
    log = json.loads(machine.run("lint", path, "--format", "sarif", cwd=cwd, code=1).stdout)
    (run,) = log["runs"]
    assert log["version"] == "2.1.0" and run["tool"]["driver"]["name"] == "countersign"
    rules, seen = [rule["id"] for rule in run["tool"]["driver"]["rules"]], []
    for result in run["results"]:
        (location,) = result["locations"]
        uri, region = location["physicalLocation"]["artifactLocation"]["uri"], location["physicalLocation"]["region"]
        assert re.fullmatch(r"policies/[\w./%-]+", uri, re.ASCII)
        assert region["startLine"] >= 1 and region["startColumn"] >= 1
        assert rules.count(result["ruleId"]) == 1 and result["message"]["text"]
        seen.append((unquote(uri), region["startLine"], region["startColumn"], result["ruleId"], result["level"]))
    assert sorted(seen) == findings


def test_clean_policies_give_empty_results(machine):
    assert json.loads(machine.run("lint", POLICIES, "--format", "sarif").stdout)["runs"][0]["results"] == []
    assert machine.run("lint", POLICIES, "--format", "github").stdout == ""


def test_github_gets_one_workflow_command_for_each_finding(machine, findings):
    seen = []
    for line in machine.run("lint", "--format", "github", code=1).stdout.splitlines():
        severity, properties, message = re.fullmatch(r"::(error|warning) ([^:]+)::(.+)", line).groups()
        place = dict(pair.split("=", 1) for pair in properties.split(","))
        assert not re.search("%(?!25|0A|0D)", message)
        seen.append((unquote(place["file"]), int(place["line"]), int(place["col"]), place["title"], severity))
    assert sorted(seen) == findings


def test_junit_counts_what_json_counts(machine):
    root = ElementTree.fromstring(machine.run("test", POLICIES, "--format", "junit").stdout)
    assert int(root.get("tests")) == len(root.findall("testsuite/testcase")) == machine.json("test", POLICIES)["passed"]
    assert root.get("failures") == "0" and root.find(".//failure") is None


def test_junit_stays_xml_whatever_a_case_is_called(machine):
    name = '<a href="x">&\'é]]>'
    case = {"name": "passes", "signals": refund()["signals"], "expect": "reject"}
    machine.write("tests.json", {"cases": [case, case | {"name": name + "\0\x1b\uffff", "expect": "approve"}]})
    done = machine.run("test", machine.write("policy.json", policy()), "--format", "junit", code=1)
    (suite,) = ElementTree.fromstring(done.stdout)
    passed, failed = suite
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert passed.find("failure") is None and "needs-manager" in failed.find("failure").get("message")
    assert failed.get("name").startswith(name)


def test_bash_completes_commands_and_flags(machine):
    script = machine.write("completions.bash", machine.run("completions", "bash").stdout)
    machine.execute([program("bash"), "-n", script])
    complete = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _countersign countersign "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    for typed, expected in [("rep", "replay report"), ("sign --max", "--max-amount"), ("propose rev", "revoke")]:
        done = machine.execute([program("bash"), "-c", complete, "bash", script, "countersign", *typed.split()])
        assert done.stdout.split() == expected.split()


def test_every_command_has_a_manual_page_that_groff_renders(machine):
    machine.run("man", "man")
    listed = machine.run("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    commands = set(re.findall(r"^  ([a-z-]+) ", listed, re.MULTILINE)) - {"help"}
    assert {"lint", "sign", "decide", "replay"} <= commands
    pages = {}
    for command in commands:
        done = machine.execute([program("groff"), "-man", "-k", "-Tascii", "-P-cbou", f"man/countersign-{command}.1"])
        assert "SYNOPSIS" in done.stdout and done.stderr == "", command
        pages[command] = done.stdout
    assert "--max-amount" in pages["sign"]
