"""Freeze what a release stores, for every later release to open: make.py COUNTERSIGN NEW-FOLDER

Run it once for each format version, and never edit its output. The private keys are thrown away. The alterations in
tests/vectors count lines, so add new steps at the end.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

POLICIES = Path(__file__).resolve().parents[2] / "policies"

Object = dict[str, Any]


class Endpoint(BaseHTTPRequestHandler):
    """A connector that always succeeds, and a webhook that is always down, so that notices stay in the outbox."""

    def do_POST(self) -> None:
        release = json.loads(self.rfile.read(int(self.headers["Content-Length"]))).get("release")
        self.send_response(200 if release else 503)
        self.end_headers()
        if release:
            answer = {name: release[name] for name in ("businessTransactionId", "capability")}
            self.wfile.write(json.dumps(answer | {"success": True, "result": {"refundId": "R-1"}}).encode())

    def log_message(self, *_: object) -> None:
        pass


class Office:
    """A scratch folder with everyone's keys, in which Asha proposes and Ravi checks."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.env = {"PATH": os.environ["PATH"], "COUNTERSIGN_HOME": str(folder / "home")}

    def run(self, *args: str | Path, by: str = "", code: int = 0) -> str:
        key = ["--key", f"{by}__{by}-1.private.pem"] if by else []
        command = [self.binary, *args, *key, "--format", "json"]
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, encoding="utf-8", check=False
        )
        if done.returncode != code:
            sys.exit(f"{args} exited {done.returncode}, not {code}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def save(self, text: str) -> Path:
        path = self.folder / f"{len(list(self.folder.iterdir()))}.json"
        path.write_text(text, encoding="utf-8")
        return path

    def new_key(self, person: str) -> str:
        self.run("key", "new", person, "--out-dir", ".", "--no-passphrase")
        return f"{person}__{person}-1.public.pem"

    def propose(self, reason: str, *args: str | Path) -> str:
        return json.loads(self.run("propose", *args, "--reason", reason, by="asha"))["id"]

    def change(self, reason: str, *args: str | Path) -> None:
        self.run("approve", self.propose(reason, *args), "--yes", by="ravi")

    def reject(self, change: str, reason: str) -> None:
        self.run("reject", change, "--reason", reason, "--yes", by="ravi")

    def sign(self, person: str, *args: str | Path, signal: str = "managerApproved") -> str:
        return f"--approval={signal}={self.save(self.run('sign', *args, '--yes', by=person))}"

    def refused(self, rule: str, *args: str | Path) -> Path:
        record = self.run("decide", *args, code=1)
        if json.loads(record)["matchedRuleId"] != rule:
            sys.exit(f"expected {rule}: {record}")
        return self.save(record)

    def request(self, action: str, policy: str, parameters: Object, signals: Object, **more: str) -> Path:
        intent = {"action": action, "target": f"orders/{parameters['orderId']}", "parameters": parameters}
        signals = signals | {"refundAmount": parameters["amount"]}
        request = {"intent": intent, "policy": {"name": policy, "version": "1.0.0"}, "signals": signals}
        return self.save(json.dumps(request | more))


def story(office: Office, url: str) -> list[Object]:
    """Store every shape, and return the release messages, which the gate doesn't keep."""
    run, change, sign, refused = office.run, office.change, office.sign, office.refused
    refund_policy = POLICIES / "customer-refund/1.0.0/policy.json"
    run("init", "--admin", *map(office.new_key, ["asha", "ravi", "meera"]))
    next_gate = json.loads(run("gate", "new", "--hybrid"))["publicKeyFile"]
    office.reject(office.propose("Start with a hybrid gate", "gate", next_gate), "Not yet")
    grants = ["--may-sign", "paytm:refund,max=25000", "--may-sign", "shop:refund,signal=managerApproved"]
    change("Support manager", "key", office.new_key("priya"), *grants)
    change("Director", "key", office.new_key("dana"), "--admin", "--may-sign", "shop:*", "--may-sign", "paytm:*")
    change("Order system", "source", "orders", office.new_key("orders"))
    change("Refunds", "policy", refund_policy, "--bind", "paytm:refund")
    change("Tiered refunds", "policy", POLICIES / "tiered-refund/1.0.0/policy.json", "--bind", "shop:refund")
    change("Connector", "binding", "shop:refund", "--policy", "tiered-refund", "--endpoint", f"{url}/refund")

    def refund(order: str, amount: float, action: str = "paytm:refund", fraud: bool = False) -> Path:
        parameters = {"orderId": order, "amount": amount, "reason": "Colis abîmé, ₹ वापसी 📦"}
        signals = {"fraudCheckPassed": not fraud, "refundEligible": True}
        return office.request(action, "customer-refund", parameters, signals)

    def tiered(order: str, amount: float) -> tuple[Path, str]:
        parameters = {"orderId": order, "customerId": "C-318", "amount": amount}
        fact = run(
            "attest", "--source=orders", "--claim=order.refundable", "--subject", order, "--value=true", by="orders"
        )
        request = office.request(
            "shop:refund", "tiered-refund", parameters, {}, businessTransactionId=f"refund-{order}"
        )
        return request, f"--attestation={office.save(fact)}"

    first = refund("ORD-1", 1499.95)
    office.env |= {"COUNTERSIGN_WEBHOOK_URL": f"{url}/notice", "COUNTERSIGN_WEBHOOK_SECRET": "an example secret"}
    approval = sign("priya", refused("needs-manager", first))
    del office.env["COUNTERSIGN_WEBHOOK_URL"], office.env["COUNTERSIGN_WEBHOOK_SECRET"]
    printed = json.loads(run("decide", first, approval, "--release"))["release"]
    refused("signal-state-verification-violation", first, approval)
    refused("capability-policy-binding-violation", refund("ORD-2", 10, action="shop:refund"))

    large = tiered("ORD-3", 40000.5)
    run("decide", *large, sign("dana", refused("needs-signature", *large), signal="directorApproved"), "--release")
    over = tiered("ORD-4", 18000)
    refused("needs-signature", *over)
    ahead = sign("priya", "--capability=shop:refund", "--resource-id=ORD-4", "--max-amount=18000")
    refused("limit-exceeded", *over, ahead)

    change("Raise the maximum", "policy", POLICIES / "customer-refund/1.1.0/policy.json")
    change("Roll back", "policy", refund_policy)
    late = refund("ORD-5", 200)
    approval = sign("priya", late)
    change("Laptop stolen", "revoke", "priya/priya-1")
    refused("signal-state-verification-violation", late, approval)

    office.reject(office.propose("The gate seems lost", "gate", next_gate, "--lost"), "It is still running")
    change("Hybrid gate", "gate", next_gate)
    hybrid = json.loads(run("decide", late, sign("dana", refused("needs-manager", late)), "--release"))["release"]
    refused("fraud", refund("ORD-6", 75, fraud=True))

    change("Retired", "source", "orders", "--remove")
    change("Retired", "binding", "shop:refund", "--remove")
    change("Left the company", "revoke", "dana")
    office.propose("Never answered", "key", office.new_key("omar"), "--may-sign", "paytm:refund")
    (office.folder / "export.jsonl").write_text(run("records"), encoding="utf-8")
    run("replay", "export.jsonl")
    return [printed, hybrid]


def freeze(binary: Path, out: Path) -> None:
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        folder = Path(scratch)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        releases = story(Office(binary, folder), f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
        (out / "releases.jsonl").write_text("".join(json.dumps(release) + "\n" for release in releases))
        shutil.copyfile(folder / "export.jsonl", out / "export.jsonl")
        shutil.copytree(folder / ".countersign/changes", out / "state/changes")
        shutil.copyfile(folder / ".countersign/governance.jsonl", out / "state/governance.jsonl")
        for gate in (folder / "home/gates").iterdir():
            with closing(sqlite3.connect(gate / "ledger.sqlite")) as ledger:
                ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            (out / "gates" / gate.name).mkdir(parents=True)
            for name in "ledger.sqlite", "last-record", "gate.public.pem":
                shutil.copyfile(gate / name, out / "gates" / gate.name / name)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: make.py COUNTERSIGN NEW-FOLDER")
    freeze(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
