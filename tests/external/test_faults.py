"""A wrong clock, a full disk, a locked ledger and oversized input: the gate fails closed, and says how to go on."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

import pytest
from harness import PATIENCE, REFUND_POLICY, Gate, binary, json_lines, problem_codes, program, refund

MIB = 1 << 20
NOBODY = 65534


def disk_of(size):
    """Options for a command that can't write beyond this many bytes of any file."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return {"preexec_fn": limit}


# A limit on address space would depend on the binary's size, and threads' stacks on the number of cores.
SMALL_MEMORY = {
    "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (256 * MIB, 256 * MIB)),
    "env": {"RAYON_NUM_THREADS": "2"},
}


def assert_fails_with_help(done, cause):
    assert done.returncode == 2 and done.stdout == "", done
    assert cause in done.stderr and "help:" in done.stderr, done.stderr


def assert_approved_once(gate, request):
    assert gate.decide(request)["outcome"] == "APPROVED"
    assert problem_codes(gate.decide(request, code=1)) == ["already-used"]
    gate.assert_replays()


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("jump", "code"), [("+20m", "expired"), ("+400d", "expired"), ("-10m", "not-yet-valid")])
def test_a_refusal_under_a_wrong_clock_spends_nothing_and_leaves_no_mark(gate, jump, code):
    request = gate.signed(refund())
    with gate.at(jump):
        assert problem_codes(gate.decide(request, code=1)) == [code]
    assert_approved_once(gate, request)


def test_setting_the_clock_back_revives_no_approval(gate):
    spent, lapsed = gate.signed(refund("ORD-1")), gate.signed(refund("ORD-2"))
    gate.decide(spent)
    with gate.at("-30"):
        assert problem_codes(gate.decide(spent, code=1)) == ["already-used"]
    with gate.at("+1h"):
        latest = gate.decide(gate.signed(refund("ORD-3")))
    refusal = gate.decide(lapsed, code=1)
    assert problem_codes(refusal) == ["expired"] and refusal["evaluatedAt"] >= latest["evaluatedAt"]
    gate.assert_replays()


def test_a_gate_that_approved_in_the_future_blames_the_clock(gate):
    request = gate.write("signed.json", gate.signed(refund("ORD-2")))
    with gate.at("+30d"):
        gate.decide(gate.signed(refund("ORD-1")))
    too_late = gate.run("sign", gate.write("r.json", refund("ORD-3")), "--key", gate.key("priya"), "--yes", code=1)
    assert "the gate's time is" in too_late.stderr and "clock" in too_late.stderr
    done = gate.run("decide", request, code=1)
    assert "[expired]" in done.stdout and "clock" in done.stderr and "gate new" in done.stderr
    gate.assert_replays()


def test_a_release_must_follow_within_120_seconds(gate):
    with gate.at("-121"):
        late = gate.decide(gate.signed(refund("ORD-1")))["decisionId"]
    done = gate.run("release", late, code=1)
    assert "help:" in done.stderr and done.stdout == ""
    record = gate.decide(gate.signed(refund("ORD-2")))
    prompt, just_in_time = record["decisionId"], datetime.fromisoformat(record["evaluatedAt"]) + timedelta(seconds=119)
    with gate.at(f"{just_in_time:%F %T}"):
        assert gate.json("release", prompt)["release"]["authorizationId"] == prompt
    with gate.at("-1h"):
        gate.run("release", prompt, code=1)
    assert [record["type"] for record in gate.records()] == ["decision", "decision", "release"]
    gate.assert_replays()


def test_a_limits_window_rolls_forward_and_never_back(tmp_path):
    gate = Gate(tmp_path)
    limit = {"id": "daily", "sum": "parameters.amount", "window": "24h", "max": 1000, "reason": "At most 1000 a day."}
    policy = gate.write("policy.json", json.loads(REFUND_POLICY.read_text()) | {"limits": [limit]})
    gate.change("policy", policy, "--bind", "paytm:refund")
    gate.add_approver("priya", "paytm:refund")

    def rule_at(offset, amount):
        flags = ["--capability", "paytm:refund", "--resource-id", "ORD-1042", "--max-amount", amount, "--ttl", "24h"]
        with gate.at(offset):
            approval = gate.write("a.json", gate.json("sign", *flags, "--key", gate.key("priya")))
            return gate.decide(refund(amount=amount), "--approval", approval, code=None)["matchedRuleId"]

    for offset, amount, rule in [
        ("+0h", 600, "signed-refund"),
        ("+12h", 400, "signed-refund"),
        ("+23h", 1, "limit-exceeded"),
        ("+25h", 601, "limit-exceeded"),
        ("+100h", 1001, "limit-exceeded"),
        ("+23h", 1, "limit-exceeded"),
        ("+25h", 600, "signed-refund"),
        ("+6h", 1, "limit-exceeded"),
        ("+37h", 400, "signed-refund"),
    ]:
        assert rule_at(offset, amount) == rule, (offset, amount)
    gate.assert_replays()


def test_a_refusal_is_pending_for_a_day(gate):
    gate.decide(refund(), code=1)
    for offset, count in [("+23h", 1), ("+25h", 0)]:
        with gate.at(offset):
            assert len(gate.json("pending")) == count


@pytest.mark.parametrize("room", [0, 40_000])
def test_a_full_disk_approves_nothing_and_spends_nothing(gate, room):
    request = gate.signed(refund(note="x" * 50_000))
    assert_fails_with_help(gate.run("decide", "-", stdin=json.dumps(request), code=2, **disk_of(room)), "space")
    assert gate.records() == []
    assert_approved_once(gate, request)


def test_a_disk_that_fills_during_a_stream_loses_no_printed_record(gate):
    requests, printed = [gate.signed(refund(f"ORD-{n}")) for n in range(25)], []
    with gate.start("decide", "-", "--stream", **disk_of(300_000)) as stream:
        for request in requests:
            stream.stdin.write(json_lines([request]))
            stream.stdin.flush()
            answer = json.loads(stream.stdout.readline() or "{}")
            if "outcome" not in answer:
                break
            printed.append(answer)
        _, errors = stream.communicate(timeout=PATIENCE)
    assert stream.returncode == 2 and "space" in errors + answer.get("error", "")
    assert 0 < len(printed) < len(requests) and gate.records() == printed
    again = [problem_codes(record) for record in gate.stream(requests, code=1)]
    assert again == [["already-used"]] * len(printed) + [[]] * (len(requests) - len(printed))
    gate.assert_replays()


def test_a_full_disk_releases_nothing(gate):
    decision = gate.decide(gate.signed(refund()))["decisionId"]
    assert_fails_with_help(gate.run("release", decision, code=2, **disk_of(0)), "space")
    assert gate.json("release", decision)["release"]["authorizationId"] == decision


@pytest.mark.parametrize("command", ["key", "sign", "propose", "approve"])
def test_a_full_disk_leaves_no_file_half_written(gate, command):
    change = gate.propose("revoke", "priya")
    log_size = (gate.dir / ".countersign/governance.jsonl").stat().st_size
    room, *args = {
        "key": [50, "new", "omar", "--out-dir", "keys", "--no-passphrase"],
        "sign": [50, "--capability", "paytm:refund", "--resource-id", "1", "--max-amount", 1, "--out", "a.json"],
        "propose": [50, "binding", "paytm:refund", "--remove", "--reason", "Paused", "--key", gate.key("asha")],
        "approve": [log_size + 50, change, "--key", gate.key("ravi"), "--yes"],
    }[command]
    gate.env["COUNTERSIGN_KEY"] = str(gate.key("priya"))
    before = files_under(gate.dir)
    assert_fails_with_help(gate.run(command, *args, code=2, **disk_of(room)), "error")
    assert files_under(gate.dir) == before
    gate.run(command, *args)


def test_a_record_that_could_not_be_printed_is_kept_and_its_approval_is_spent(gate):
    request = gate.signed(refund())
    command = gate.command("decide", gate.write("r.json", request), "--format", "json")
    gate.execute(["/bin/sh", "-c", 'exec "$@" >/dev/full', "sh", *command], code=2)
    assert [record["outcome"] for record in gate.records()] == ["APPROVED"]
    assert problem_codes(gate.decide(request, code=1)) == ["already-used"]


@pytest.fixture
def reachable_gate():
    """A gate outside pytest's own folder, which other users can't enter."""
    with tempfile.TemporaryDirectory() as folder:
        yield Gate.for_refunds(folder)


@contextmanager
def read_only(gate, folder):
    """Yields a way to run commands as the gate's owner, who may not write to `folder`. Root may, so it steps down."""
    root, options = gate.dir.parent, {}
    executable = shutil.copy(binary(), root)
    if os.geteuid() == 0:
        options = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        for path in [root, *root.rglob("*")]:
            os.chown(path, NOBODY, NOBODY)
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield lambda *args, **more: gate.execute([executable, *args], **options, **more)
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
        for path in [root, *root.rglob("*")]:
            os.chown(path, os.geteuid(), os.getegid())


def test_a_read_only_ledger_approves_nothing(reachable_gate):
    gate = reachable_gate
    request = gate.signed(refund())
    with read_only(gate, gate.ledger.parent) as run:
        assert_fails_with_help(run("decide", "-", stdin=json.dumps(request), code=2), "writable")
    assert_approved_once(gate, request)


def test_a_read_only_state_serves_the_gate_but_takes_no_change(reachable_gate):
    gate = reachable_gate
    request, change = gate.signed(refund()), gate.propose("revoke", "priya")
    before = files_under(gate.dir)
    with read_only(gate, gate.dir) as run:
        assert "APPROVED" in run("decide", "-", stdin=json.dumps(request)).stdout
        assert_fails_with_help(run("approve", change, "--key", gate.key("ravi"), "--yes", code=2), ".countersign")
    assert files_under(gate.dir) == before


@contextmanager
def locked(gate):
    with closing(sqlite3.connect(gate.ledger, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


def test_a_ledger_restored_from_a_backup_approves_nothing_and_can_be_replaced(gate):
    request = gate.signed(refund())
    gate.decide(refund(), code=1)
    backup = gate.ledger.read_bytes()
    gate.decide(request)
    gate.ledger.write_bytes(backup)
    assert_fails_with_help(gate.run("decide", "-", stdin=json.dumps(request), code=2), "backup")
    gate.change("gate", gate.json("gate", "new")["publicKeyFile"], "--lost")
    assert problem_codes(gate.decide(request, code=1)) == ["wrong-request"]
    assert gate.decide(gate.signed(refund("ORD-2")))["outcome"] == "APPROVED"


def test_a_ledger_that_stays_locked_approves_nothing_but_can_be_read(gate):
    request, earlier = gate.signed(refund()), gate.decide(refund(), code=1)
    with locked(gate):
        # This clock runs 100 times as fast, sleeps included, so the gate's patience soon runs out.
        with gate.at("+0 x100"):
            assert_fails_with_help(gate.run("decide", "-", stdin=json.dumps(request), code=2), "locked")
        assert gate.records() == [earlier]
    assert_approved_once(gate, request)


def test_a_stream_waits_for_a_lock_to_be_lifted(gate):
    request = gate.signed(refund())
    with gate.start("decide", "-", "--stream") as stream:
        stream.stdin.write(json_lines([refund()]))
        stream.stdin.flush()
        earlier = json.loads(stream.stdout.readline())
        with locked(gate):
            stream.stdin.write(json_lines([request]))
            stream.stdin.flush()
            assert gate.records() == [earlier]
        assert json.loads(stream.stdout.readline())["outcome"] == "APPROVED"
    assert problem_codes(gate.decide(request, code=1)) == ["already-used"]


def test_a_state_checked_out_with_crlf_is_the_same_state(gate):
    def git(*args):
        gate.execute([program("git"), "-c", "user.name=Asha", "-c", "user.email=asha@example.test", *args])

    spent, fresh = gate.signed(refund("ORD-1")), gate.signed(refund("ORD-2"))
    gate.decide(spent)
    change, head = gate.propose("revoke", "priya"), gate.json("status")["head"]
    gate.write("policies/customer-refund/1.0.0/policy.json", REFUND_POLICY.read_text())
    git("init", "-q")
    git("add", ".countersign", "policies")
    git("commit", "-qm", "Start")
    git("clone", "-q", "-c", "core.autocrlf=true", ".", "clone")
    state = gate.dir / "clone/.countersign"
    assert b"\r\n" in (state / "governance.jsonl").read_bytes()

    gate.env["COUNTERSIGN_STATE"] = str(state)
    assert [file["status"] for file in gate.json("verify", "--pin", head)["files"]] == ["in-effect"]
    assert problem_codes(gate.decide(spent, code=1)) == ["already-used"]
    assert gate.decide(fresh)["outcome"] == "APPROVED"
    gate.run("approve", change, "--key", gate.key("ravi"), "--yes")
    assert gate.json("verify", "--pin", head)["linesAfterPin"] == 1
    gate.assert_replays()


def padded(value, size):
    return json.dumps(value).ljust(size)


def nested(depth):
    """A request, as text, in which brackets are open `depth` deep."""
    return json.dumps(refund())[:-1] + ', "deep": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize(
    ("within", "beyond", "limit"),
    [
        pytest.param(padded(refund(), MIB), padded(refund(), MIB + 1), "1 MiB", id="size"),
        pytest.param(nested(64), nested(65), "64", id="depth"),
        pytest.param(nested(64), nested(400_000), "64", id="great-depth"),
        pytest.param(
            json.dumps(refund(n=2**53 - 1)), json.dumps(refund(n=2**53)), "send it as a string", id="magnitude"
        ),
    ],
)
def test_a_request_is_read_up_to_each_limit_and_no_further(gate, within, beyond, limit):
    error = gate.run("decide", gate.write("r.json", beyond), code=2, **SMALL_MEMORY).stderr
    assert limit in error and "r.json" in error
    assert gate.json("decide", gate.write("r.json", within), code=1, **SMALL_MEMORY)["needs"]
    done = gate.run("decide", "-", "--stream", stdin=f"{beyond}\n{within}\n", code=2, **SMALL_MEMORY)
    refused, decided = map(json.loads, done.stdout.splitlines())
    assert refused["line"] == 1 and limit in refused["error"] and decided["needs"]
    assert len(gate.records()) == 2
    gate.assert_replays()


def test_a_policy_is_read_up_to_16_mib_and_no_further(machine):
    policy, request = json.loads(REFUND_POLICY.read_text()), machine.write("r.json", refund())
    assert machine.json("lint", machine.write("p.json", padded(policy, 16 * MIB)), **SMALL_MEMORY)["findings"] == []
    machine.write("p.json", padded(policy, 16 * MIB + 1))
    assert "16 MiB" in machine.run("eval", request, "--policy", "p.json", code=2, **SMALL_MEMORY).stderr


@pytest.fixture
def huge(gate):
    """One line, larger than the memory allowed, and then a request. The file is sparse."""
    with (gate.dir / "huge.json").open("wb") as file:
        file.seek(300 * MIB)
        file.write(b"\n" + json_lines([refund()]).encode())
    return "huge.json"


@pytest.mark.parametrize(
    "command",
    [
        "decide huge.json",
        "decide r.json --approval huge.json",
        "decide r.json --attestation huge.json",
        "eval r.json --policy huge.json",
        "sign huge.json --yes",
        "key show huge.json",
        "hash huge.json",
        "lint huge.json",
        "replay huge.json",
    ],
)
def test_a_file_larger_than_memory_is_refused_by_its_size(gate, huge, command):
    gate.write("r.json", refund())
    done = gate.run(*command.split(), code=None, **SMALL_MEMORY)
    assert done.returncode in [1, 2] and "MiB" in done.stdout + done.stderr and huge in done.stdout + done.stderr, done
    assert gate.records() == []


def test_a_stream_goes_on_after_a_line_larger_than_memory(gate, huge):
    done = gate.run("decide", huge, "--stream", code=2, **SMALL_MEMORY)
    refused, decided = map(json.loads, done.stdout.splitlines())
    assert refused["line"] == 1 and "1 MiB" in refused["error"] and gate.records() == [decided]
