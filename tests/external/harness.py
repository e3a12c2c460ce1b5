"""Drives the binary named by COUNTERSIGN_BIN the way its users do: through files, pipes and exit codes."""

import hashlib
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
POLICIES = REPO / "policies"
REFUND_POLICY = POLICIES / "customer-refund/1.0.0/policy.json"
# Only there so that a hang fails its test instead of stalling the run.
PATIENCE = 60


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
        """Shifts the clock that the binary sees, by an offset in faketime's notation: `+25h`, `-3d`, `+121`."""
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
            try:
                yield process
            finally:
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
