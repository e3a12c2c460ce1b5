"""Keys made by, read by and held in OpenSSL and OpenSSH."""

import base64
import json
import subprocess
import tempfile
from contextlib import contextmanager

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_ssh_public_key
from harness import canonical, check_signature, program, refund

PASSPHRASE = "pässphrase with spaces"


def openssl(machine, *args, **options):
    return machine.execute([program("openssl"), *args], **options).stdout


def openssl_key(machine, name, *flags, algorithm="ed25519"):
    private, public, phrase = f"{name}.pem", f"{name}.public.pem", f"pass:{PASSPHRASE}"
    openssl(machine, "genpkey", "-algorithm", algorithm, "-out", private, "-pass", phrase, *flags)
    openssl(machine, "pkey", "-in", private, "-passin", phrase, "-pubout", "-out", public)
    return private, public


def scrypt_key(machine, name):
    plain, public = openssl_key(machine, name)
    openssl(machine, "pkcs8", "-topk8", "-scrypt", "-in", plain, "-out", "s.pem", "-passout", f"pass:{PASSPHRASE}")
    return "s.pem", public


def ssh_key(machine, name, passphrase="", kind="ed25519"):
    machine.execute([program("ssh-keygen"), "-q", "-t", kind, "-a", "2", "-N", passphrase, "-C", "a b", "-f", name])
    return name, f"{name}.pub"


def ssh_fingerprint(machine, public):
    return machine.execute([program("ssh-keygen"), "-l", "-f", public]).stdout.split()[1]


PLAIN = {"openssl": openssl_key, "openssh": ssh_key}
ENCRYPTED = {
    "openssl-aes256": lambda machine, name: openssl_key(machine, name, "-aes-256-cbc"),
    "openssl-aes128": lambda machine, name: openssl_key(machine, name, "-aes-128-cbc"),
    "openssl-scrypt": scrypt_key,
    "openssh-encrypted": lambda machine, name: ssh_key(machine, name, PASSPHRASE),
}


@contextmanager
def ssh_agent(machine, *keys):
    # The path of a socket may be about 100 bytes long, which pytest's folders can exceed.
    with tempfile.TemporaryDirectory() as folder:
        machine.env["SSH_AUTH_SOCK"] = f"{folder}/socket"
        command = [program("ssh-agent"), "-D", "-s", "-a", machine.env["SSH_AUTH_SOCK"]]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=machine.env) as agent:
            try:
                assert agent.stdout.readline().startswith(b"SSH_AUTH_SOCK=")
                for key in keys:
                    machine.execute([program("ssh-add"), key])
                yield
            finally:
                agent.terminate()


def trust(gate, public):
    gate.change("key", public, "--person", "omar", "--key-id", "omar-1", "--admin", "--may-sign", "paytm:refund")


def assert_approves_and_governs(gate, *key_flags):
    approval = gate.json("sign", gate.write("r.json", refund()), "--yes", *key_flags)
    (signer,) = gate.decide(refund(), "--approval", gate.write("a.json", approval))["approvedBy"]
    assert (signer["approverId"], signer["keyId"]) == ("omar", "omar-1")

    gate.run("approve", gate.propose("revoke", "priya"), "--yes", *key_flags)
    made = gate.json("propose", "binding", "paytm:refund", "--remove", "--reason", "Paused", *key_flags)
    gate.run("approve", made["id"], "--key", gate.key("ravi"), "--yes")
    status = gate.json("status")
    assert status["bindings"] == []
    assert [person["id"] for person in status["people"] if person["keys"][0]["revoked"]] == ["priya"]
    gate.assert_replays()


@pytest.mark.parametrize("encrypted", [False, True])
def test_openssl_reads_our_keys_and_verifies_our_signatures(machine, encrypted):
    phrase = ["--passphrase-file", machine.write("phrase", f"{PASSPHRASE}\nnot this line\n")]
    machine.run("key", "new", "omar", "--out-dir", "keys", *(phrase if encrypted else ["--no-passphrase"]))
    private, public = machine.key("omar"), machine.public_key("omar")
    assert private.stat().st_mode & 0o777 == 0o600
    assert openssl(machine, "pkey", "-in", private, "-passin", "file:phrase", "-pubout") == public.read_text()
    openssl(machine, "pkey", "-in", private, "-passin", "pass:wrong", "-noout", code=int(encrypted))

    approval = machine.json("sign", "--capability", "a:b", "--resource-id", "é", "--key", private, *phrase)
    (machine.dir / "message").write_bytes(canonical(approval["payload"]))
    (machine.dir / "signature").write_bytes(base64.b64decode(approval["signature"]["value"]))
    files = ["-inkey", public, "-in", "message", "-sigfile", "signature"]
    assert "Verified Successfully" in openssl(machine, "pkeyutl", "-verify", "-pubin", "-rawin", *files)


@pytest.mark.parametrize("kind", PLAIN | ENCRYPTED)
def test_another_programs_key_approves_and_governs(gate, kind):
    private, public = (PLAIN | ENCRYPTED)[kind](gate, "laptop")
    trust(gate, public)
    phrase = ["--passphrase-file", gate.write("phrase", PASSPHRASE + "\r\n")] if kind in ENCRYPTED else []
    assert_approves_and_governs(gate, "--key", private, *phrase)


def assert_signs_a_step_up(machine, public, *key_flags):
    flags = ["--key-id", "omar-1", "--pending-policy-change-id", "change-1", "--action", "approve"]
    step_up = json.loads(machine.run("step-up", *flags, *key_flags).stdout)
    pem = (machine.dir / public).read_bytes()
    if pem.startswith(b"ssh-"):
        pem = load_ssh_public_key(pem).public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    check_signature(pem.decode(), step_up["payload"], step_up["signature"])


@pytest.mark.parametrize("kind", PLAIN | ENCRYPTED)
def test_another_programs_key_signs_a_step_up_for_parmana(machine, kind):
    private, public = (PLAIN | ENCRYPTED)[kind](machine, "laptop")
    phrase = ["--passphrase-file", machine.write("phrase", PASSPHRASE)] if kind in ENCRYPTED else []
    assert_signs_a_step_up(machine, public, "--private-key-file", private, *phrase)


def test_the_agents_key_signs_a_step_up_for_parmana(machine):
    private, public = ssh_key(machine, "laptop")
    with ssh_agent(machine, private):
        assert_signs_a_step_up(machine, public, "--key", "ssh-agent")


@pytest.mark.parametrize("kind", ENCRYPTED)
def test_a_wrong_passphrase_is_named_as_the_cause(machine, kind):
    private, _ = ENCRYPTED[kind](machine, "omar")
    done = machine.run("key", "show", private, "--passphrase-file", machine.write("phrase", "wrong"), code=2)
    assert "passphrase" in done.stderr and private in done.stderr


def test_fingerprints_are_the_ones_that_ssh_keygen_shows(machine):
    private, public = ssh_key(machine, "omar")
    for file in [private, public]:
        assert machine.json("key", "show", file)["fingerprint"] == ssh_fingerprint(machine, public)


def test_the_agents_only_key_approves_and_governs(gate):
    private, public = ssh_key(gate, "laptop")
    trust(gate, public)
    with ssh_agent(gate, private):
        (gate.dir / private).unlink()
        assert_approves_and_governs(gate, "--key", "ssh-agent")


@pytest.mark.parametrize("by_fingerprint", [True, False], ids=["by-fingerprint", "by-governance"])
def test_one_of_the_agents_several_keys_is_chosen(gate, by_fingerprint):
    for name, kind in [("first", "ed25519"), ("curve", "ecdsa"), ("laptop", "ed25519"), ("last", "ed25519")]:
        ssh_key(gate, name, kind=kind)
    trust(gate, "laptop.pub")
    with ssh_agent(gate, "first", "curve", "laptop", "last"):
        key = "ssh-agent:" + ssh_fingerprint(gate, "laptop.pub") if by_fingerprint else "ssh-agent"
        assert_approves_and_governs(gate, "--key", key)


@pytest.mark.parametrize("key", ["ssh-agent", "ssh-agent:SHA256:" + "A" * 43])
def test_an_unclear_choice_lists_the_agents_keys(machine, key):
    pairs = [ssh_key(machine, name) for name in ["one", "two"]]
    with ssh_agent(machine, "one", "two"):
        error = machine.run("key", "show", key, code=2).stderr
    for _, public in pairs:
        assert f"ssh-agent:{ssh_fingerprint(machine, public)}" in error


def test_an_untrusted_key_in_the_agent_signs_nothing(gate):
    trust(gate, ssh_key(gate, "laptop")[1])
    with ssh_agent(gate, ssh_key(gate, "other")[0]):
        identity = ["--approver-id", "omar", "--key-id", "omar-1"]
        done = gate.run("sign", "-", "--key", "ssh-agent", *identity, "--yes", stdin=json.dumps(refund()), code=1)
    assert "not trusted" in done.stderr and not done.stdout


def test_an_absent_empty_or_stopped_agent_is_explained(machine):
    assert "SSH_AUTH_SOCK" in machine.run("key", "show", "ssh-agent", code=2).stderr
    with ssh_agent(machine):
        assert "ssh-add" in machine.run("key", "show", "ssh-agent", code=2).stderr
    assert "ssh-add -l" in machine.run("key", "show", "ssh-agent", code=2).stderr


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda gate: openssl_key(gate, "omar", algorithm="RSA"), id="openssl-rsa"),
        pytest.param(lambda gate: openssl_key(gate, "omar", algorithm="X25519"), id="openssl-x25519"),
        pytest.param(lambda gate: ssh_key(gate, "omar", kind="rsa"), id="openssh-rsa"),
        pytest.param(lambda gate: ssh_key(gate, "omar", kind="ecdsa"), id="openssh-ecdsa"),
    ],
)
def test_other_algorithms_are_refused_with_the_one_that_works(gate, make):
    private, public = make(gate)
    for file, command in [
        (private, ["sign", gate.write("r.json", refund()), "--key", private, "--yes"]),
        (public, ["propose", "key", public, "--admin", "--reason", "New", "--key", gate.key("asha")]),
    ]:
        done = gate.run(*command, code=2)
        assert file in done.stderr and "ed25519" in done.stderr.lower() and not done.stdout
