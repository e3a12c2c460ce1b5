"""Drives the binary named by COUNTERSIGN_BIN the way its users do: through files, pipes and exit codes.

    pip install -r tests/external/requirements.txt
    COUNTERSIGN_BIN=target/release/countersign pytest tests/external

The tests need Linux, with actionlint, bash, chromium, faketime, git, groff, jq, openssl and OpenSSH's client
programs on PATH. A missing program fails its tests; none is skipped.
"""

import base64
import hashlib
import json
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from cryptography.hazmat.primitives.serialization import load_pem_public_key

REPO = Path(__file__).resolve().parents[2]
POLICIES = REPO / "policies"
REFUND_POLICY = POLICIES / "customer-refund/1.0.0/policy.json"
# Only there so that a hang fails its test instead of stalling the run.
PATIENCE = 120


def binary():
    assert os.environ.get("COUNTERSIGN_BIN"), "set COUNTERSIGN_BIN to the binary to test"
    return os.path.abspath(os.environ["COUNTERSIGN_BIN"])


def program(name):
    path = shutil.which(name)
    assert path, f"these tests need `{name}` on PATH"
    return path


def canonical(value):
    """RFC 8785, for values whose numbers are integers and whose keys are in the basic plane."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def digest(value):
    return hashlib.sha256(canonical(value)).hexdigest()


def check_signature(public_pem, signed, signature):
    """Raises unless the base64 `signature` is this Ed25519 key's, over the canonical form of `signed`."""
    load_pem_public_key(public_pem.encode()).verify(base64.b64decode(signature, validate=True), canonical(signed))


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def refund(order="ORD-1042", amount=1500, signals=None, **parameters):
    """A request under the example refund policy, which by default lacks only a manager's signature."""
    return {
        "intent": {
            "action": "paytm:refund",
            "target": f"orders/{order}",
            "parameters": {"orderId": order, "amount": amount, **parameters},
        },
        "policy": {"name": "customer-refund", "version": "1.0.0"},
        "signals": {"refundAmount": amount, "fraudCheckPassed": True, "refundEligible": True, **(signals or {})},
    }


def with_approval(request, approval):
    return {**request, "signals": {**request["signals"], "managerApproved": True, "approvalArtifact": approval}}


def problem_codes(decision):
    return [problem["code"] for problem in decision.get("problems", [])]


class Machine:
    """A working folder and a private COUNTERSIGN_HOME, with nothing of the caller's environment but PATH."""

    def __init__(self, root):
        self.dir, self.home = Path(root) / "work", Path(root) / "home"
        self.dir.mkdir(parents=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "COUNTERSIGN_HOME": str(self.home),
        }
        self.clock = None

    @contextmanager
    def at(self, offset):
        """Shifts the binary's clock, in faketime's notation: `+25h`, `-3d`, `+121`, or a time at which it stands."""
        before, self.clock = self.clock, offset
        try:
            yield
        finally:
            self.clock = before

    def command(self, *args):
        shifted = [program("faketime"), "--exclude-monotonic", "-f", self.clock] if self.clock else []
        return [*shifted, binary(), *map(str, args)]

    def execute(self, command, code=0, stdin="", env=None, **options):
        """Runs any program here with no controlling terminal, and checks its exit code unless `code` is None."""
        done = subprocess.run(
            [str(word) for word in command],
            input=stdin,
            check=False,
            capture_output=True,
            encoding="utf-8",
            cwd=options.pop("cwd", self.dir),
            env=self.env | (env or {}),
            timeout=PATIENCE,
            start_new_session=True,
            **options,
        )
        story = f"{done.args} exited {done.returncode}\n{done.stdout[:3000]}\n{done.stderr[:3000]}"
        assert "panicked" not in done.stderr, story
        assert code is None or done.returncode == code, story
        return done

    def run(self, *args, **options):
        return self.execute(self.command(*args), **options)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--format", "json", **options).stdout)

    @contextmanager
    def start(self, *args, **options):
        """A running command with all three streams piped."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options |= {"cwd": self.dir, "env": self.env, "encoding": "utf-8", "start_new_session": True}
        with subprocess.Popen(self.command(*args), **pipes, **options) as process:
            # Reading from a pipe has no timeout of its own.
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                process.kill()

    def write(self, name, content):
        """Writes text as it is, and anything else as JSON."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), encoding="utf-8")
        return path

    def new_key(self, person):
        self.run("key", "new", person, "--out-dir", "keys", "--no-passphrase")
        return self.key(person)

    def key(self, person):
        return self.dir / f"keys/{person}__{person}-1.private.pem"

    def public_key(self, person):
        return self.dir / f"keys/{person}__{person}-1.public.pem"


class Gate(Machine):
    """A machine with a state and its gate. Asha proposes changes and Ravi approves them."""

    def __init__(self, root, clock=None):
        super().__init__(root)
        with self.at(clock):
            for admin in ["asha", "ravi"]:
                self.new_key(admin)
            self.run("init", "--admin", self.public_key("asha"), "--admin", self.public_key("ravi"))

    @classmethod
    def for_refunds(cls, root, clock=None):
        """With the example refund policy in effect, and Priya trusted to sign for it."""
        gate = cls(root, clock)
        with gate.at(clock):
            gate.change("policy", REFUND_POLICY, "--bind", "paytm:refund")
            gate.add_approver("priya", "paytm:refund")
        return gate

    def propose(self, *args, reason="Needed"):
        return self.json("propose", *args, "--reason", reason, "--key", self.key("asha"))["id"]

    def change(self, *args, reason="Needed"):
        self.run("approve", self.propose(*args, reason=reason), "--key", self.key("ravi"), "--yes")

    def add_approver(self, person, grant, reason="Needed"):
        self.new_key(person)
        self.change("key", self.public_key(person), "--may-sign", grant, reason=reason)

    def sign(self, request, *flags, person="priya"):
        return self.json("sign", "-", "--key", self.key(person), "--yes", *flags, stdin=json.dumps(request))

    def signed(self, request, *flags, person="priya"):
        """The request, carrying a manager's approval of it."""
        return with_approval(request, self.sign(request, *flags, person=person))

    def decide(self, request, *flags, **options):
        return self.json("decide", "-", *flags, stdin=json.dumps(request), **options)

    def stream(self, requests, *flags, **options):
        done = self.run("decide", "-", "--stream", *flags, stdin=json_lines(requests), **options)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def records(self):
        return [json.loads(line) for line in self.run("records", "--format", "json").stdout.splitlines()]

    def assert_replays(self):
        summary = self.json("replay")
        assert summary["reproduced"] == summary["records"] > 0 and summary["complete"], summary

    @property
    def ledger(self):
        (path,) = self.home.glob("gates/*/ledger.sqlite")
        return path


def server_tls(certificates, name="loopback"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / name, certificates / f"{name}.key")
    return context


class WebServer(ThreadingHTTPServer):
    """An HTTP or HTTPS server on loopback. Its port refuses connections until `listen` is called.

    `answer(request)` returns `(status, headers, body)`, or None to hang up. While `awake` is clear, requests hang.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook"
        self.requests, self.answer = [], lambda _: (204, {}, b"")
        self.awake, self.thread = threading.Event(), None
        self.awake.set()

    def listen(self):
        self.server_activate()
        self.thread = threading.Thread(target=self.serve_forever, args=(0.01,))
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.awake.set()
        if self.thread:
            self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body, json=json.loads(body or "null"))
        self.server.requests.append(request)
        self.server.awake.wait(PATIENCE)
        if answer := self.server.answer(request):
            status, headers, content = answer
            with suppress(OSError):  # The client may have given up.
                self.send_response(status)
                for name, value in {"content-length": len(content), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

    # A client that followed a redirect might come back with a GET.
    do_GET = do_POST

    def log_message(self, *_):
        pass
