"""Releases to a connector over real TLS, which Parmana's SDK must accept."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE, WebServer, refund, server_tls
from parmana.crypto import verify_parmana_release


@pytest.fixture
def connector(request, gate, certificates):
    with WebServer(server_tls(certificates, getattr(request, "param", "loopback"))) as server:
        server.answer = reply
        gate.change("binding", "paytm:refund", "--policy", "customer-refund", "--endpoint", server.url)
        gate.env["SSL_CERT_FILE"] = str(certificates / "authority")
        yield server


def reply(request, status=200, headers=None, size=0, **changes):
    release = request.json["release"]
    body = {name: release[name] for name in ["businessTransactionId", "capability"]} | {"success": True, "result": {}}
    return status, headers or {}, json.dumps(body | changes).encode().ljust(size)


def sdk_verdict(gate, message, audience):
    key = gate.json("status")["gate"]
    keys = {key["keyId"]: key["publicKeyPem"]}
    return verify_parmana_release(message, public_keys=keys, audience=audience, is_already_executed=lambda _: False)


def assert_released_once(gate, status):
    decision = gate.decide(gate.signed(refund()))["decisionId"]
    assert gate.json("release", decision, code=int(status != "succeeded"))["status"] == status
    assert "already" in gate.run("release", decision, code=1).stderr
    records = gate.records()
    assert [record["type"] for record in records] == ["decision", "release", "outcome"]
    assert records[-1]["status"] == status
    gate.assert_replays()


@pytest.mark.parametrize("hybrid", [False, True], ids=["ed25519", "hybrid"])
def test_the_sdk_accepts_what_the_connector_receives(gate, connector, hybrid):
    connector.listen()
    if hybrid:
        gate.change("gate", gate.json("gate", "new", "--hybrid")["publicKeyFile"])
        assert gate.json("status")["gate"]["mlDsa65PublicKeyPem"]
    request = refund(amount=1500.25, note="déjà vu ✓") | {"businessTransactionId": "tx-1"}
    answer = gate.decide(gate.signed(request), "--release")
    assert answer["release"]["status"] == "succeeded"

    (received,) = connector.requests
    verdict = sdk_verdict(gate, received.json, connector.url)
    assert verdict.valid, verdict.errors
    expected = {
        "connectorId": "ext-paytm:refund",
        "businessTransactionId": "tx-1",
        "authorizationId": answer["record"]["decisionId"],
        "capability": "paytm:refund",
        "target": "orders/ORD-1042",
        "parameters": request["intent"]["parameters"],
        "policy": answer["record"]["policy"],
        "approvedBy": answer["record"]["approvedBy"],
    }
    assert {name: verdict.release[name] for name in expected} == expected
    assert not sdk_verdict(gate, received.json, connector.url + "/other").valid
    received.json["release"]["parameters"]["amount"] = 15000
    assert not sdk_verdict(gate, received.json, connector.url).valid
    gate.assert_replays()


def test_the_sdk_accepts_a_printed_release_of_a_large_request_with_no_target(gate):
    request = refund(note="x" * 10_000)
    del request["intent"]["target"]
    decision = gate.decide(gate.signed(request))["decisionId"]
    verdict = sdk_verdict(gate, gate.json("release", decision), "paytm:refund")
    assert verdict.valid, verdict.errors
    assert (verdict.release["target"], verdict.release["businessTransactionId"]) == ("", decision)


ANSWERS = {
    "success": ("succeeded", reply),
    "largest-answer": ("succeeded", lambda it: reply(it, size=65536)),
    "failure": ("failed", lambda it: reply(it, success=False)),
    "oversized-answer": ("unknown", lambda it: reply(it, size=65537)),
    "redirect-302": ("unknown", lambda it: reply(it, 302, {"location": "/elsewhere"})),
    "redirect-307": ("unknown", lambda it: reply(it, 307, {"location": "/elsewhere"})),
    "status-202": ("unknown", lambda it: reply(it, 202)),
    "status-500": ("unknown", lambda it: reply(it, 500)),
    "another-transaction": ("unknown", lambda it: reply(it, businessTransactionId="other")),
    "another-capability": ("unknown", lambda it: reply(it, capability="crm:deal-read")),
    "success-as-text": ("unknown", lambda it: reply(it, success="true")),
    "not-json": ("unknown", lambda _: (200, {}, b"\xff<html>")),
    "cut-short": ("unknown", lambda it: reply(it, headers={"content-length": 5000})),
    "hangs-up": ("unknown", lambda _: None),
}


@pytest.mark.parametrize("case", ANSWERS)
def test_the_answer_decides_the_status_and_nothing_is_sent_twice(gate, connector, case):
    status, connector.answer = ANSWERS[case]
    connector.listen()
    assert_released_once(gate, status)
    assert len(connector.requests) == 1


def test_a_connector_that_is_down_gives_unknown(gate, connector):
    assert_released_once(gate, "unknown")


def test_a_silent_connector_gives_unknown(gate, connector):
    connector.listen().awake.clear()
    assert_released_once(gate, "unknown")
    assert len(connector.requests) == 1


@pytest.mark.parametrize(
    ("connector", "authority"), [("loopback", "other-authority"), ("misnamed", "authority")], indirect=["connector"]
)
def test_an_untrusted_certificate_gets_nothing(gate, connector, certificates, authority):
    connector.listen()
    gate.env["SSL_CERT_FILE"] = str(certificates / authority)
    assert_released_once(gate, "unknown")
    assert "certificate" in gate.records()[-1]["detail"]
    assert connector.requests == []


def test_racing_releases_reach_the_connector_once(gate, connector):
    connector.listen()
    decision = gate.decide(gate.signed(refund()))["decisionId"]
    with ThreadPoolExecutor(6) as pool:
        codes = list(pool.map(lambda _: gate.run("release", decision, code=None).returncode, range(6)))
    assert sorted(codes) == [0, 1, 1, 1, 1, 1] and len(connector.requests) == 1


def test_a_release_killed_while_it_waits_is_not_repeated(gate, connector):
    decision = gate.decide(gate.signed(refund()))["decisionId"]
    connector.listen().awake.clear()
    with gate.start("release", decision) as process:
        connector.answer = lambda _: process.kill()
        connector.awake.set()
        assert process.wait(timeout=PATIENCE) == -signal.SIGKILL
    assert "already" in gate.run("release", decision, code=1).stderr
    assert len(connector.requests) == 1
    gate.assert_replays()


def test_refusals_and_revoked_approvals_never_reach_the_connector(gate, connector):
    connector.listen()
    refused = gate.decide(refund(), "--release", code=1)
    assert refused["release"] is None
    gate.run("release", refused["record"]["decisionId"], code=1)
    decision = gate.decide(gate.signed(refund()))["decisionId"]
    gate.change("revoke", "priya")
    assert "revoked" in gate.run("release", decision, code=1).stderr
    assert connector.requests == []
