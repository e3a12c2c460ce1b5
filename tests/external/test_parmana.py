"""Parmana's Python SDK as a real client, and evidence in its server's formats, made here with other libraries."""

import base64
import hashlib
import json
from datetime import datetime, timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from dilithium_py.ml_dsa import ML_DSA_65
from harness import (
    POLICIES,
    REFUND_POLICY,
    canonical,
    check_signature,
    digest,
    json_lines,
    problem_codes,
    refund,
    with_approval,
)
from parmana import create_business_transaction
from parmana.crypto import sign_approval, sign_policy_change_step_up, verify_execution_trust_record_offline
from parmana.models import PolicyReference
from parmana.serialization import encode

POLICY_HASH = digest(json.loads(REFUND_POLICY.read_text()))
CREATED = "2026-06-01T12:00:00.000Z"
VERDICTS = ["reproduced", "differs", "tampered", "unverifiable"]
# The DER of a SubjectPublicKeyInfo for ML-DSA-65, up to the key's 1952 bytes.
ML_DSA_HEADER = bytes.fromhex("308207b2300b0609608648016503040312038207a100")


class Classic:
    algorithm = "ed25519"

    def __init__(self, key_id="server-1", commits=False):
        self.id, self.commits, self.key = key_id, commits, Ed25519PrivateKey.generate()
        self.pem = self.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()

    def sign(self, message):
        commitment = b"PARMANA-ED25519-LARGE-MESSAGE-V1\0" + hashlib.sha512(message).digest()
        return self.key.sign(commitment if self.commits else message)


class Quantum:
    algorithm, id = "dilithium3", "server-1"

    def __init__(self):
        public, self.secret = ML_DSA_65.keygen()
        text = base64.b64encode(ML_DSA_HEADER + public).decode()
        lines = [text[at : at + 64] for at in range(0, len(text), 64)]
        self.pem = "\n".join(["-----BEGIN PUBLIC KEY-----", *lines, "-----END PUBLIC KEY-----", ""])

    def sign(self, message):
        return ML_DSA_65.sign(self.secret, message)


SERVER, QUANTUM = Classic(), Quantum()
HYBRID_KEYS = {SERVER.id: [SERVER.pem, QUANTUM.pem]}


def signature(key, value, field="value"):
    return {"algorithm": key.algorithm, "keyId": key.id, field: base64.b64encode(key.sign(canonical(value))).decode()}


def decision(outcome, rule, **signals):
    request = refund(signals={"managerApproved": outcome == "APPROVED"} | signals)
    present = {name: value for name, value in request["signals"].items() if value is not None}
    return {"policy": request["policy"], "signals": present, "outcome": outcome, "matchedRuleId": rule}


def refusal_record(made=None, key=SERVER, **parameters):
    core = {
        "refusalRecordId": "refusal-1",
        "businessTransactionId": "tx-1",
        "decision": made or decision("REJECTED", "needs-manager"),
        "evaluatedIntent": refund(**parameters)["intent"],
        "submittedBy": "support-agent",
        "policyContentHash": POLICY_HASH,
        "createdAt": CREATED,
    }
    return core | {"refusalRecordHash": digest(core), "signature": signature(key, core)}


def trust_record(version=None, signers=(), made=None, key=SERVER, **parameters):
    core = {
        "trustRecordId": "trust-1",
        "businessTransactionId": "tx-1",
        "transaction": {"intent": refund(**parameters)["intent"], "policy": {"contentHash": POLICY_HASH}},
        "authorization": {"authorizationId": "authorization-1"},
        "overrides": [],
        "executions": [{"decision": made or decision("APPROVED", "signed-refund")}],
        "createdAt": CREATED,
    }
    record = core | {"trustRecordHash": digest(core)} | ({"schemaVersion": version} if version else {})
    if version == 3:
        record["environment"] = "production"
    if signers:
        signed = dict(record) if version == 3 else core | {"schemaVersion": version or 2}
        record["signatures"] = [signature(signer, signed, "signature") for signer in signers]
    return record | {"verifications": [], "receipts": []} | ({"signature": signature(key, core)} if key else {})


def verdict(machine, record, keys=SERVER.pem, flags=("--policy", POLICIES)):
    files = [machine.write("record.json", record), "--trust", machine.write("trusted", keys)]
    done = machine.run("replay", *files, *flags, "--format", "json", code=None)
    assert done.stdout, done.stderr
    (found,) = [name for name in VERDICTS if json.loads(done.stdout)[name]]
    assert done.returncode == int(found != "reproduced")
    return found


def shape(value):
    return {name: shape(member) for name, member in value.items()} if isinstance(value, dict) else type(value)


def sdk_approval(gate, **changes):
    terms = {"approver_id": "priya", "key_id": "priya-1", "capability": "paytm:refund", "resource_id": "ORD-1042"}
    return sign_approval(private_key_pem=gate.key("priya").read_text(), **terms | {"max_amount": 1500} | changes)


def test_a_request_that_the_sdk_made_is_approved_once_with_the_sdks_approval(gate):
    wanted = with_approval(refund(), sdk_approval(gate))
    policy = PolicyReference(name="customer-refund", version="1.0.0", schema_version="1.0.0")
    transaction = create_business_transaction(
        principal_id="support-agent", purpose="Refund", policy=policy, signals=wanted["signals"], **wanted["intent"]
    )
    request = encode(transaction)
    record = gate.decide(request)
    assert record["outcome"] == "APPROVED" and record["request"] == request
    assert problem_codes(gate.decide(request, code=1)) == ["already-used"]
    gate.assert_replays()


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"max_amount": 1499.99}, "not-covered"),
        ({"max_amount": None}, "not-covered"),
        ({"resource_id": "ORD-1"}, "wrong-resource"),
        ({"capability": "paytm:payout"}, "wrong-capability"),
        ({"approver_id": "omar"}, "untrusted"),
    ],
)
def test_an_sdk_approval_covers_only_what_it_names(gate, changes, code):
    assert problem_codes(gate.decide(with_approval(refund(), sdk_approval(gate, **changes)), code=1)) == [code]


def test_the_signing_scripts_flags_give_the_sdks_approval(gate, machine):
    flags = "--approver-id priya --key-id priya-1 --capability paytm:refund --resource-id ORD-1042 --max-amount 1500"
    machine.run(
        "sign", "--private-key-file", gate.key("priya"), *flags.split(), "--ttl-seconds", 300, "--out", "a.json"
    )
    ours, theirs = json.loads((machine.dir / "a.json").read_text()), sdk_approval(gate)
    assert shape(ours) == shape(theirs)
    for name in ["version", "issuer", "capability", "resourceId", "scope"]:
        assert ours["payload"][name] == theirs["payload"][name]
    check_signature(gate.public_key("priya").read_text(), ours["payload"], ours["signature"]["value"])


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_a_step_up_has_the_sdks_format(machine, action):
    key = machine.new_key("ravi")
    command = ["step-up", "--private-key-file", key, "--key-id", "k", "--pending-policy-change-id", "change-1"]
    ours = json.loads(machine.run(*command, "--action", action).stdout)
    theirs = sign_policy_change_step_up(
        pending_policy_change_id="change-1", action=action, private_key_pem=key.read_text(), key_id="k"
    )
    assert shape(ours) == shape(theirs)
    for step_up in [ours, theirs]:
        payload = step_up["payload"]
        check_signature(machine.public_key("ravi").read_text(), payload, step_up["signature"])
        assert (step_up["keyId"], step_up["algorithm"]) == ("k", "ed25519")
        assert (payload["version"], payload["pendingPolicyChangeId"], payload["action"]) == (1, "change-1", action)
        lifetime = datetime.fromisoformat(payload["expiresAt"]) - datetime.fromisoformat(payload["authorizedAt"])
        assert lifetime == timedelta(seconds=120)
    assert not machine.run(*command, "--action", action, "--ttl-seconds", 121, code=2).stdout


def test_parmanas_own_event_is_signed_for_the_resource_up_to_the_amount(gate):
    event = {
        "type": "approval.needed",
        "occurredAt": CREATED,
        "businessTransactionId": "tx-1",
        "decisionId": "decision-1",
        "action": "paytm:refund",
        "target": "orders/ORD-1042",
        "policyId": "customer-refund",
        "policyVersion": "1.0.0",
        "reason": "A manager must sign for this refund.",
        "approvals": [{"signal": "managerApproved", "resourceId": "ORD-1042", "value": 1500}],
    }
    approval = gate.sign(event)
    assert problem_codes(gate.decide(with_approval(refund(amount=1501), approval), code=1)) == ["not-covered"]
    assert gate.decide(with_approval(refund(amount=900), approval))["outcome"] == "APPROVED"


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (decision("REJECTED", "needs-manager"), "reproduced"),
        (decision("REJECTED", "fraud", fraudCheckPassed=False), "reproduced"),
        (decision("REJECTED", "signal-state-verification-violation", managerApproved=True), "reproduced"),
        (decision("REJECTED", "signal-state-verification-violation"), "differs"),
        (decision("REJECTED", "fraud"), "differs"),
        (decision("REJECTED", "needs-manager", refundEligible=None), "unverifiable"),
    ],
)
def test_a_refusal_is_run_again_on_its_signals(machine, made, expected):
    assert verdict(machine, refusal_record(made)) == expected


def test_a_signed_approval_that_the_rules_refuse_differs(machine):
    record = trust_record(made=decision("APPROVED", "signed-refund", refundAmount=100001), amount=100001)
    assert verdict(machine, record) == "differs"
    assert verdict(machine, record, flags=["--signatures-only"]) == "reproduced"


def test_the_policy_is_found_by_its_content(machine):
    policy = json.loads(REFUND_POLICY.read_text())
    same = machine.write("same.json", json.dumps(policy, sort_keys=True))
    edited = machine.write("edited.json", policy | {"description": "Edited."})
    assert verdict(machine, trust_record(), flags=["--policy", same]) == "reproduced"
    assert verdict(machine, trust_record(), flags=["--policy", edited]) == "unverifiable"
    assert verdict(machine, trust_record(), flags=[]) == "unverifiable"


def test_a_pin_is_a_records_own_hash(machine):
    refusal, trust = refusal_record(), trust_record()
    command = ["replay", machine.write("r.json", refusal), "--trust", machine.write("k", SERVER.pem), "--policy"]
    machine.run(*command, POLICIES, "--pin", refusal["refusalRecordHash"], code=0)
    assert "not pinned" in machine.run(*command, POLICIES, "--pin", trust["trustRecordHash"], code=1).stdout


def test_the_summary_counts_each_line_and_says_what_it_cannot_repeat(machine):
    records = [refusal_record(), trust_record() | {"businessTransactionId": "tx-2"}, trust_record()]
    command = ["replay", machine.write("all.jsonl", json_lines(records)), "--policy", POLICIES, "--trust"]
    summary = machine.json(*command, machine.write("key.pem", SERVER.pem), code=1)
    assert [summary[name] for name in VERDICTS] == [2, 0, 1, 0] and not summary["complete"]
    assert [problem["line"] for problem in summary["problems"]] == [2]
    assert "offline" in machine.run(*command, "key.pem", code=1).stdout


@pytest.mark.parametrize(("commits", "size", "valid"), [(False, 5000, True), (True, 5000, True), (True, 10, False)])
def test_only_a_large_message_may_be_signed_by_its_digest(machine, commits, size, valid):
    key = Classic(commits=commits)
    record = trust_record(key=key, note="é" * size)
    assert verify_execution_trust_record_offline(record, {key.id: key.pem}).valid == valid
    assert verdict(machine, record, key.pem) == ("reproduced" if valid else "tampered")


@pytest.mark.parametrize(
    ("make", "unsigned"),
    [
        pytest.param(refusal_record, [], id="refusal"),
        pytest.param(trust_record, ["verifications", "receipts"], id="trust"),
        pytest.param(lambda: trust_record(3, [SERVER], key=None), ["verifications", "receipts"], id="trust-3"),
    ],
)
def test_changing_any_signed_field_is_tampering(machine, make, unsigned):
    record = make()
    assert verdict(machine, record) == "reproduced"
    for name in record.keys() - {"signature", "signatures", "schemaVersion"}:
        assert verdict(machine, record | {name: "changed"}) == ("reproduced" if name in unsigned else "tampered"), name


def test_a_record_signed_again_by_another_key_is_tampered(machine):
    assert verdict(machine, refusal_record(key=Classic())) == "tampered"


def test_a_failure_mentions_integer_like_keys(machine):
    record = refusal_record(items={"9": "a", "10": "b"}) | {"refusalRecordHash": "0" * 64}
    done = machine.run("replay", machine.write("r.json", record), "--trust", machine.write("k", SERVER.pem), code=1)
    assert "integer-like" in done.stdout


@pytest.mark.parametrize("version", [None, 2, 3])
def test_a_hybrid_record_needs_both_signatures(machine, version):
    record = trust_record(version, [SERVER, QUANTUM])
    classic, quantum = record["signatures"]
    assert verdict(machine, record, HYBRID_KEYS) == "reproduced"
    assert verdict(machine, record, SERVER.pem) == "unverifiable"
    for signatures in [
        [classic],
        [classic, classic],
        [classic, signature(QUANTUM, "something else", "signature")],
        [signature(SERVER, "something else", "signature"), quantum],
    ]:
        assert verdict(machine, record | {"signatures": signatures}, HYBRID_KEYS) == "tampered"
    assert verdict(machine, trust_record(), HYBRID_KEYS) == "tampered"


def test_one_entry_in_signatures_is_enough_only_from_schema_version_3(machine):
    assert verdict(machine, trust_record(2, [SERVER])) == "tampered"
    assert verdict(machine, trust_record(3, [SERVER])) == "reproduced"
    assert verdict(machine, trust_record(3)) == "tampered"


def key_ring(**terms):
    entry = {"validFrom": "2026-01-01T00:00:00.000Z", "validUntil": None, "compromised": False}
    retired = entry | {"keyId": "server-0", "publicKeyPem": Classic().pem, "compromised": True}
    return {"keys": [retired, entry | {"keyId": SERVER.id, "publicKeyPem": SERVER.pem} | terms]}


KEY_FILES = {
    "pem": (SERVER.pem, "reproduced"),
    "one-key": ({"keyId": SERVER.id, "pem": SERVER.pem}, "reproduced"),
    "by-id": ({"server-0": [Classic().pem], SERVER.id: [SERVER.pem]}, "reproduced"),
    "ring": (key_ring(), "reproduced"),
    "another-id": ({"keyId": "server-2", "pem": SERVER.pem}, "unverifiable"),
    "compromised": (key_ring(compromised=True), "unverifiable"),
    "retired-before": (key_ring(validUntil="2026-05-01T00:00:00.000Z"), "unverifiable"),
    "retired-after": (key_ring(validUntil="2026-07-01T00:00:00.000Z"), "reproduced"),
    "not-yet-valid": (key_ring(validFrom="2026-07-01T00:00:00.000Z"), "unverifiable"),
}


@pytest.mark.parametrize("form", KEY_FILES)
def test_each_form_of_trusted_keys(machine, form):
    keys, expected = KEY_FILES[form]
    assert verdict(machine, refusal_record(), keys) == expected


def approval_log(*approved, key=SERVER):
    lines = []
    for version, content_hash in approved:
        record = {"policyName": "customer-refund", "policyVersion": version, "contentHashAfter": content_hash}
        entry = {
            "seq": len(lines) + 1,
            "prevEntryHash": lines[-1]["entryHash"] if lines else None,
            "record": record | {"signature": signature(key, record)},
        }
        lines.append(entry | {"entryHash": digest(entry)})
    return lines


def verify_log(machine, lines, code):
    files = ["--parmana-log", machine.write("log.jsonl", json_lines(lines)), "--trust", machine.write("k", SERVER.pem)]
    return machine.run("verify", REFUND_POLICY, *files, "--format", "json", code=code)


@pytest.mark.parametrize(
    ("approved", "status", "code"),
    [
        ([("1.0.0", "0" * 64), ("1.0.0", POLICY_HASH)], "in-effect", 0),
        ([("1.0.0", POLICY_HASH), ("2.0.0", "0" * 64)], "superseded", 0),
        ([("1.0.0", POLICY_HASH), ("1.0.0", "0" * 64)], "modified", 1),
        ([("2.0.0", POLICY_HASH)], "unapproved", 1),
    ],
)
def test_a_policy_must_match_its_last_approval(machine, approved, status, code):
    (file,) = json.loads(verify_log(machine, approval_log(*approved), code).stdout)["files"]
    assert file["status"] == status


def test_a_broken_approval_log_is_reported_by_its_line(machine):
    approved = [("0.8.0", "8" * 64), ("0.9.0", "9" * 64), ("1.0.0", POLICY_HASH)]
    first, second, third = approval_log(*approved)
    altered = second | {"record": second["record"] | {"contentHashAfter": "0" * 64}}
    rehashed = altered | {"entryHash": digest({name: altered[name] for name in ["seq", "prevEntryHash", "record"]})}
    for lines, line in [
        ([second, third], 1),
        ([first, third], 2),
        ([first, third, second], 2),
        ([first, second, second, third], 3),
        ([first, altered, third], 2),
        ([first, rehashed, third], 2),
        (approval_log(*approved, key=Classic()), 1),
    ]:
        done = verify_log(machine, lines, 1)
        assert f"line {line}" in done.stdout + done.stderr
