"""The approval-needed webhook and email, against real servers on loopback."""

import asyncio
import email
import email.policy
import hmac
import json
import re
import shlex
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiosmtpd.smtp import SMTP, AuthResult
from harness import PATIENCE, WebServer, json_lines, problem_codes, refund, server_tls

SECRET = "a shared secret"
RECIPIENTS = ["priya@example.test", "omar@example.test"]


class MailServer:
    """Its port refuses connections until `listen` is called. It defers mail while `busy`, and hangs while `silent`."""

    def __init__(self):
        self.socket = socket.socket()
        self.socket.bind(("127.0.0.1", 0))
        self.url = f"smtp://127.0.0.1:{self.socket.getsockname()[1]}"
        self.envelopes, self.busy, self.silent = [], False, False
        self.thread = None

    def listen(self, tls=None, **options):
        def session():
            return SMTP(self, hostname="localhost", **options)

        async def serve():
            self.loop, self.stopping = asyncio.get_running_loop(), asyncio.Event()
            server = await self.loop.create_server(session, sock=self.socket, ssl=tls)
            listening.set()
            await self.stopping.wait()
            server.close()

        listening = threading.Event()
        self.thread = threading.Thread(target=asyncio.run, args=(serve(),))
        self.thread.start()
        assert listening.wait(PATIENCE)
        return self

    def close(self):
        if self.thread:
            self.loop.call_soon_threadsafe(self.stopping.set)
            self.thread.join()
        self.socket.close()

    async def handle_DATA(self, _server, _session, envelope):
        if self.silent:
            await self.stopping.wait()
            return "421 Closing"
        if self.busy:
            return "451 Try again later"
        self.envelopes.append(envelope)
        return "250 OK"

    @property
    def messages(self):
        return [email.message_from_bytes(it.content, policy=email.policy.default) for it in self.envelopes]


@pytest.fixture
def web(gate):
    with WebServer() as server:
        gate.env |= {"COUNTERSIGN_WEBHOOK_URL": server.url, "COUNTERSIGN_WEBHOOK_SECRET": SECRET}
        yield server


@pytest.fixture
def mail(gate):
    server = MailServer()
    gate.env |= {
        "COUNTERSIGN_SMTP_URL": server.url,
        "COUNTERSIGN_MAIL_FROM": "gate@example.test",
        "COUNTERSIGN_MAIL_TO": ", ".join(RECIPIENTS),
    }
    yield server
    server.close()


def notified(web):
    return [request.json["decisionId"] for request in web.requests]


def refuse_with_a_warning(gate):
    done = gate.run("decide", "-", "--format", "json", stdin=json.dumps(refund()), code=1)
    assert "countersign notify" in done.stderr
    record = json.loads(done.stdout)
    assert record["matchedRuleId"] == "needs-manager" and gate.records() == [record]
    return record


def assert_notify_delivers_once(gate):
    assert [gate.json("notify")["delivered"] for _ in range(2)] == [1, 0]


def test_the_webhook_is_signed_and_describes_the_refusal(gate, web):
    web.listen()
    record = gate.decide(refund(note="déjà vu") | {"businessTransactionId": "tx-1"}, code=1)
    (request,) = web.requests
    signed = request.headers["parmana-webhook-timestamp"].encode() + b"." + request.body
    assert (
        request.headers["parmana-webhook-signature"] == "v1=" + hmac.new(SECRET.encode(), signed, "sha256").hexdigest()
    )
    assert request.headers.get_content_type() == "application/json"
    assert request.json == {
        "type": "approval.needed",
        "occurredAt": record["evaluatedAt"],
        "businessTransactionId": "tx-1",
        "decisionId": record["decisionId"],
        "action": "paytm:refund",
        "target": "orders/ORD-1042",
        "policyId": "customer-refund",
        "policyVersion": "1.0.0",
        "reason": record["reason"],
        "approvals": [{"signal": "managerApproved", "resourceId": "ORD-1042", "value": 1500}],
        "record": record,
    }
    assert gate.decide(refund(note="déjà vu"), "--approval", gate.write("a.json", gate.sign(request.json)))[
        "approvedBy"
    ]


def test_only_the_first_refusal_that_a_signature_would_turn_is_announced(gate, web, mail):
    web.listen(), mail.listen()
    hopeless = [refund("ORD-1", signals={"fraudCheckPassed": False}), refund("ORD-2", 100001)]
    gate.stream([*hopeless, gate.signed(refund("ORD-3"))], code=1)
    gate.run("eval", gate.write("dry.json", refund("ORD-4")), code=1)
    first, _ = (gate.decide(refund("ORD-5"), code=1) for _ in range(2))
    assert gate.json("notify")["delivered"] == 0
    assert notified(web) == [first["decisionId"]] and len(mail.messages) == 1


def test_a_webhook_that_is_down_is_retried_without_repeating_the_mail(gate, web, mail):
    mail.listen()
    record = refuse_with_a_warning(gate)
    assert gate.json("notify", code=1)["failed"] == 1
    web.listen()
    assert_notify_delivers_once(gate)
    assert notified(web) == [record["decisionId"]] and len(mail.messages) == 1


@pytest.mark.parametrize("status", [302, 307, 404, 500])
def test_only_a_2xx_is_delivery_and_no_redirect_is_followed(gate, web, status):
    web.listen().answer = lambda _: (status, {"location": web.url + "/elsewhere"}, b"")
    refuse_with_a_warning(gate)
    web.answer = lambda _: (202, {}, b"queued")
    assert_notify_delivers_once(gate)
    assert [request.path for request in web.requests] == ["/hook", "/hook"]


def test_servers_that_hang_are_given_up_on_and_retried(gate, web, mail):
    web.listen().awake.clear()
    mail.listen().silent = True
    refuse_with_a_warning(gate)
    web.awake.set()
    mail.silent = False
    assert [gate.json("notify")["delivered"] for _ in range(2)] == [2, 0]
    assert len(mail.messages) == 1


def test_a_mail_server_that_is_down_and_then_busy_is_retried(gate, mail):
    refuse_with_a_warning(gate)
    mail.listen().busy = True
    assert "451" in gate.json("notify", code=1)["errors"][0]
    mail.busy = False
    assert_notify_delivers_once(gate)
    assert len(mail.messages) == 1


@pytest.mark.parametrize("starttls", [False, True], ids=["smtps", "starttls"])
def test_the_mail_password_goes_only_to_a_trusted_server(gate, mail, certificates, starttls):
    logins, tls = [], server_tls(certificates)

    def authenticate(_server, _session, _envelope, _mechanism, login):
        logins.append((login.login, login.password))
        return AuthResult(success=True)

    mail.listen(**{"tls_context" if starttls else "tls": tls}, authenticator=authenticate, auth_require_tls=False)
    address = "gate:hunter2@" + mail.url.removeprefix("smtp://")
    gate.env["COUNTERSIGN_SMTP_URL"] = f"smtp://{address}?tls=required" if starttls else f"smtps://{address}"
    gate.env["SSL_CERT_FILE"] = str(certificates / "other-authority")
    refuse_with_a_warning(gate)
    done = gate.run("notify", code=1)
    assert "certificate" in done.stdout + done.stderr and "hunter2" not in done.stdout + done.stderr
    assert logins == [] and mail.messages == []

    gate.env["SSL_CERT_FILE"] = str(certificates / "authority")
    assert_notify_delivers_once(gate)
    assert logins == [(b"gate", b"hunter2")] and len(mail.messages) == 1


def test_the_mail_points_out_a_request_that_was_approved_before(gate, mail):
    mail.listen()
    gate.decide(refund(), code=1)
    gate.decide(gate.signed(refund()))
    gate.decide(refund(), code=1)
    assert ["was approved at" in message.get_body().get_content() for message in mail.messages] == [False, True]


def test_a_notice_is_dropped_once_its_refusal_is_answered(gate, web):
    approval = gate.write("a.json", gate.sign(refuse_with_a_warning(gate), "--max-amount", 2000))
    gate.decide(refund(amount=1700), "--approval", approval)
    web.listen()
    assert gate.json("pending") == [] and gate.json("notify")["delivered"] == 0 and web.requests == []


def test_a_webhook_without_its_secret_is_not_sent_unsigned(gate, web):
    web.listen()
    del gate.env["COUNTERSIGN_WEBHOOK_SECRET"]
    refuse_with_a_warning(gate)
    assert "COUNTERSIGN_WEBHOOK_SECRET" in gate.json("notify", code=1)["errors"][0]
    assert web.requests == []


def test_racing_notify_commands_send_each_notice_once(gate, web):
    records = gate.stream([refund(f"ORD-{n}") for n in range(30)], code=1)
    web.listen()
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: gate.json("notify"), range(4)))
    assert sum(report["delivered"] for report in reports) == 30
    assert sorted(notified(web)) == sorted(record["decisionId"] for record in records)


def test_sixty_notices_an_hour_go_out_and_the_rest_wait(gate, web):
    web.listen()
    records = gate.stream([refund(f"ORD-{n}") for n in range(65)], code=1)
    gate.run("notify")
    with gate.at("+50m"):
        assert gate.json("notify")["held"] == 5
    assert len(web.requests) == 60 and len(gate.json("pending")) == 65
    with gate.at("+115m"):
        assert gate.json("notify")["delivered"] == 5
    assert sorted(notified(web)) == sorted(record["decisionId"] for record in records)


def test_a_notice_that_failed_counts_towards_the_hour_and_is_retried(gate, web):
    web.listen().answer = lambda _: (500, {}, b"")
    gate.stream([refund(f"ORD-{n}") for n in range(65)], code=1)
    gate.run("notify", code=1)
    web.answer = lambda _: (200, {}, b"")
    report = gate.json("notify")
    assert (report["delivered"], report["held"], len(set(notified(web)))) == (60, 5, 60)


def test_a_hanging_webhook_does_not_hold_up_a_stream(gate, web):
    web.listen().awake.clear()
    with gate.start("decide", "-", "--stream") as stream:
        for n in range(50):
            stream.stdin.write(json_lines([refund(f"ORD-{n}")]))
            stream.stdin.flush()
            assert json.loads(stream.stdout.readline())["needs"][0]["resourceId"] == f"ORD-{n}"
        # A stream that waited for each notice would have tried all but the last by now.
        assert len(web.requests) < 49
        web.awake.set()
        stream.communicate(timeout=PATIENCE)
        assert stream.returncode == 1
    gate.run("notify")
    assert len(set(notified(web))) == 50


def test_the_mailed_command_works_on_a_laptop_that_has_only_a_key(gate, mail, machine):
    mail.listen()
    record = gate.decide(refund(reason="Parcel never arrived"), code=1)
    (envelope,), (message,) = mail.envelopes, mail.messages
    assert (envelope.mail_from, envelope.rcpt_tos) == ("gate@example.test", RECIPIENTS)
    assert message["subject"] == "Approval needed: paytm:refund ORD-1042 up to 1500"
    text, (attachment,) = message.get_body().get_content(), message.iter_attachments()
    assert "Parcel never arrived" in text and json.loads(attachment.get_content()) == record

    (machine.dir / attachment.get_filename()).write_bytes(attachment.get_content())
    key = shutil.copy(gate.key("priya"), machine.dir)
    command = shlex.split(re.search(r"^ *countersign (sign .*)", text, re.MULTILINE)[1])
    first, second = (machine.run(*command, "--key", key, "--yes") for _ in range(2))
    assert "Could not be checked" in first.stderr and "Parcel never arrived" in first.stderr

    submit = ["decide", record["decisionId"], "--approval"]
    assert gate.json(*submit, gate.write("1.json", first.stdout))["outcome"] == "APPROVED"
    assert problem_codes(gate.json(*submit, gate.write("2.json", second.stdout), code=1)) == ["already-used"]


@pytest.mark.parametrize(
    "text",
    [
        "x\r\nBcc: eve@example.test\r\nX-Injected: yes",
        "x\n\nA new body\r\n.\r\nMAIL FROM:<eve@example.test>",
        "=?utf-8?q?x=0D=0ABcc:_eve@example.test?=",
        "x\u2028\x85\u202e" + "é" * 3000,
        "x" * 3000,
    ],
    ids=["headers", "commands", "encoded-word", "unicode", "long"],
)
def test_the_agents_text_never_becomes_a_mail_header(gate, mail, text):
    mail.listen()
    gate.decide(refund(), code=1)
    record = gate.decide(refund(text, **{text: text}) | {"businessTransactionId": "tx"}, code=1)
    ordinary, message = mail.messages
    assert message.keys() == ordinary.keys() and not message.defects
    assert mail.envelopes[1].rcpt_tos == RECIPIENTS
    assert message["subject"].startswith("Approval needed: paytm:refund ") and message["subject"].isprintable()
    assert [json.loads(part.get_content()) for part in message.iter_attachments()] == [record]
