"""The independent verifier, the vectors and the binary in COUNTERSIGN_BIN must all agree."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rfc8785
import verify
from cryptography.hazmat.primitives.serialization import load_pem_private_key

TESTS = Path(__file__).resolve().parents[1]
FROZEN = TESTS / "frozen/v1"
BINARY = Path(os.environ["COUNTERSIGN_BIN"]).resolve()


def vectors(name):
    items = json.loads((TESTS / f"vectors/{name}.json").read_bytes())
    return pytest.mark.parametrize("vector", items, ids=[item["name"] for item in items])


def countersign(folder, *args):
    env = {"PATH": os.environ["PATH"], "COUNTERSIGN_HOME": str(folder / "home")}
    return subprocess.run([BINARY, *args], cwd=folder, env=env, capture_output=True, encoding="utf-8", check=False)


def ok(folder, *args):
    done = countersign(folder, *args, "--format", "json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def replay(folder, *args):
    return countersign(folder, "replay", "export.jsonl", "--state", "state", "--format", "json", *args)


def verdicts(done):
    return {problem["verdict"] for problem in json.loads(done.stdout)["problems"]}


def fault(folder):
    with pytest.raises(verify.Fault) as caught:
        verify.verify(folder / "state", folder / "export.jsonl")
    return str(caught.value)


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path, documents):
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))


def reseal(document, key_file):
    if "request" in document:
        document["requestHash"] = verify.digest(document["request"])
    text = rfc8785.dumps(verify.without(document, "hash", "signature", "request"))
    document["hash"] = hashlib.sha256(text).hexdigest()
    signature = load_pem_private_key(key_file.read_bytes(), None).sign(text)
    document["signature"]["value"] = base64.b64encode(signature).decode()


@pytest.fixture
def frozen(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "v1")


@pytest.fixture
def demo(tmp_path):
    """The demo's folder, with its evidence copied to the names that the frozen one has."""
    assert countersign(tmp_path, "demo", "tour").returncode == 0
    folder = tmp_path / "tour"
    shutil.copytree(folder / ".countersign", folder / "state")
    shutil.copyfile(folder / "records.jsonl", folder / "export.jsonl")
    return folder


def test_the_command_prints_a_summary_or_the_first_fault(frozen):
    command = [sys.executable, verify.__file__, frozen / "state", frozen / "export.jsonl"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    root = read(frozen / "state/governance.jsonl")[0]["hash"]
    assert (done.returncode, done.stdout) == (0, f"verified: 16 log lines, 16 records, root {root}\n")
    write(frozen / "export.jsonl", read(frozen / "export.jsonl")[1:])
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (1, "fault: export.jsonl line 1: the chain is broken\n")


def test_the_binary_reproduces_the_frozen_records(frozen):
    done = replay(frozen, "--pin", read(frozen / "export.jsonl")[-1]["hash"])
    report = json.loads(done.stdout)
    assert (done.returncode, report["reproduced"], report["complete"]) == (0, 16, True)


def test_the_demo_verifies(demo):
    assert verify.verify(demo / ".countersign", demo / "records.jsonl").startswith("verified")


def test_a_fresh_freeze_verifies(tmp_path):
    subprocess.run([sys.executable, TESTS / "frozen/make.py", BINARY, tmp_path / "new"], check=True)
    assert verify.verify(tmp_path / "new/state", tmp_path / "new/export.jsonl").startswith("verified")
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@vectors("canonical")
def test_canonical_form(vector, tmp_path):
    (tmp_path / "input.json").write_bytes(vector["input"].encode())
    done = countersign(tmp_path, "hash", "input.json")
    if "error" in vector:
        with pytest.raises(verify.Fault, match=f"^{vector['error']}$"):
            verify.parse(vector["input"])
        words = {"duplicate-key": "duplicate key", "lone-surrogate": "lone surrogate", "number-too-large": "too large"}
        named = [error for error, phrase in words.items() if phrase in done.stderr] or ["syntax"]
        assert (done.returncode, named) == (2, [vector["error"]])
    else:
        value = verify.parse(vector["input"])
        assert rfc8785.dumps(value).decode() == vector["canonical"]
        assert verify.digest(value) == done.stdout.strip() == vector["hash"]


@vectors("signed")
def test_signed_text(vector, tmp_path):
    document, seal = vector["document"], vector["document"]["signature"]
    key = {"publicKey": vector["publicKey"]} | ({"mlDsa65": vector["mlDsa65Key"]} if "mlDsa65Key" in vector else {})
    if "type" in document:
        signed = verify.without(document, "hash", "signature", "request")
        verify.check_sealed(document, {document["type"]}, seal["keyId"], key)
    else:
        (signed,) = verify.without(document, "signature").values()
    assert rfc8785.dumps(signed).decode() == vector["signedText"]
    assert (seal["value"], document.get("hash")) == (vector["signature"], vector.get("hash"))
    verify.check_signature(signed, seal, key)
    with pytest.raises(verify.Fault):
        verify.check_signature(signed | {"version": 2}, seal, key)
    write(tmp_path / "signed.json", [signed])
    expected = hashlib.sha256(vector["signedText"].encode()).hexdigest()
    assert countersign(tmp_path, "hash", "signed.json").stdout.strip() == expected


@vectors("alterations")
def test_alteration(vector, frozen):
    path, at = frozen / vector["file"], vector["line"] - 1
    lines = path.read_bytes().splitlines(keepends=True)
    match vector["edit"]:
        case "drop":
            del lines[at]
        case "repeat":
            lines.insert(at, lines[at])
        case "swap-with-next":
            lines[at], lines[at + 1] = lines[at + 1], lines[at]
        case {"replace": [old, new]}:
            assert old.encode() in lines[at]
            lines[at] = lines[at].replace(old.encode(), new.encode(), 1)
    path.write_bytes(b"".join(lines))
    # What is missing from the end of a chain has no line.
    places = (
        [": the chain of"] if vector["name"].endswith("last record dropped") else [f" line {at + n}:" for n in (1, 2)]
    )
    assert fault(frozen).startswith(tuple(path.name + place for place in places))
    done = replay(frozen)
    if vector["expect"] == "broken-log":
        assert done.returncode == 2 and "governance.jsonl: line" in done.stderr
    else:
        assert (done.returncode, verdicts(done)) == (1, {"tampered"})


def test_an_edited_proposal_fails(frozen):
    path = frozen / f"state/changes/{read(frozen / 'state/governance.jsonl')[2]['changeId']}.json"
    path.write_bytes(path.read_bytes().replace(b"max=25000", b"max=95000"))
    assert "its id is not its hash" in fault(frozen)
    assert replay(frozen).returncode == 2


def test_a_retired_chain_must_reach_its_end(frozen):
    records = read(frozen / "export.jsonl")
    write(frozen / "export.jsonl", records[:11] + records[12:])
    assert "does not end where governance says" in fault(frozen)
    assert replay(frozen).returncode == 1


@pytest.mark.parametrize("member", ["value", "mlDsa65"])
@pytest.mark.parametrize("edit", ["remove", "borrow"])
def test_a_hybrid_seal_needs_both_signatures(frozen, member, edit):
    records = read(frozen / "export.jsonl")
    del records[-1]["signature"][member]
    if edit == "borrow":
        records[-1]["signature"][member] = records[-2]["signature"][member]
    write(frozen / "export.jsonl", records)
    assert fault(frozen).startswith("export.jsonl line 16:")
    assert replay(frozen).returncode == 1


def test_a_key_of_small_order_is_refused():
    identity = (1).to_bytes(32, "little")
    signature = {"value": base64.b64encode(identity + bytes(32)).decode()}
    with pytest.raises(verify.Fault, match="small order"):
        verify.check_signature({}, signature, {"publicKey": base64.b64encode(identity).decode()})


@pytest.mark.parametrize(
    ("expected", "edit"),
    [
        ("used twice", lambda r: None),
        ("policy was not in effect", lambda r: r["policy"].update(contentHash="0" * 64)),
        ("another intent", lambda r: r["request"]["intent"].update(target="orders/ORD-9")),
        ("does not verify", lambda r: r["request"]["signals"]["approvalArtifact"]["payload"].update(nonce="new")),
        ("earlier than the last approval", lambda r: r.update(evaluatedAt="2020-01-01T00:00:00.000Z")),
    ],
)
def test_a_wrong_approval_fails_though_the_gate_sealed_it(demo, expected, edit):
    records = read(demo / "export.jsonl")
    again = next(record for record in read(demo / "export.jsonl") if record["outcome"] == "APPROVED")
    again |= {"seq": len(records) + 1, "prev": verify.digest(verify.without(records[-1], "request"))}
    edit(again)
    reseal(again, demo / f"home/gates/{again['gate']}/gate.private.pem")
    write(demo / "export.jsonl", [*records, again])
    assert expected in fault(demo)
    done = replay(demo)
    assert (done.returncode, verdicts(done)) == (1, {"differs"})


def test_a_maker_cannot_check_their_own_change(demo):
    log = read(demo / "state/governance.jsonl")
    maker = json.loads((demo / f"state/changes/{log[-1]['changeId']}.json").read_bytes())["maker"]
    log[-1]["checker"], log[-1]["signature"]["keyId"] = maker, maker["keyId"]
    reseal(log[-1], demo / f"keys/{maker['person']}__{maker['keyId']}.private.pem")
    write(demo / "state/governance.jsonl", log)
    assert "the checker is the maker" in fault(demo)
    assert replay(demo).returncode == 2


def test_a_look_alike_does_not_hide_the_real_approval(demo):
    approval = ok(demo, "sign", "refund.json", "--key", "keys/priya__priya-1.private.pem", "--yes")
    request = json.loads((demo / "refund.json").read_bytes())
    imitation = approval | {"payload": approval["payload"] | {"nonce": "other"}}
    request["signals"] |= {"a": imitation, "approvalArtifact": approval, "managerApproved": True}
    write(demo / "request.json", [request])
    write(demo / "export.jsonl", [*read(demo / "export.jsonl"), ok(demo, "decide", "request.json")])
    assert verify.verify(demo / "state", demo / "export.jsonl").startswith("verified")


def test_a_revoked_checker_stops_counting(tmp_path):
    people = ["asha", "ravi", "meera", "dana"]
    for person in [*people, "priya"]:
        ok(tmp_path, "key", "new", person, "--out-dir", ".", "--no-passphrase")
    ok(tmp_path, "init", "--checkers", "2", "--admin", *(f"{person}__{person}-1.public.pem" for person in people))

    def by(person, *args):
        return ok(tmp_path, *args, "--key", f"{person}__{person}-1.private.pem")

    def trusts_priya():
        return ("priya", "priya-1") in list(verify.check_log(tmp_path / ".countersign").values())[-1].keys

    add = by("asha", "propose", "key", "priya__priya-1.public.pem", "--admin", "--reason", "New")["id"]
    revoke = by("asha", "propose", "revoke", "ravi", "--reason", "Left")["id"]
    for person, change in ("ravi", add), ("meera", revoke), ("dana", revoke), ("meera", add):
        by(person, "approve", change, "--yes")
    assert not trusts_priya()
    by("dana", "approve", add, "--yes")
    assert trusts_priya()
