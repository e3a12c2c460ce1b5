import pytest

pytest.register_assert_rewrite("harness")

from harness import Gate, Machine, program


@pytest.fixture
def machine(tmp_path):
    """A machine with no state, no gate and no key."""
    return Machine(tmp_path / "machine")


@pytest.fixture
def gate(tmp_path):
    return Gate.for_refunds(tmp_path / "gate")


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Two authorities, and from the first a certificate for 127.0.0.1 and one for another name."""
    machine = Machine(tmp_path_factory.mktemp("tls"))

    def issue(name, *flags):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", f"{name}.key"]
        machine.execute([program("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", name, *flags])

    issue("authority")
    issue("other-authority")
    for name, subject in [("loopback", "IP:127.0.0.1"), ("misnamed", "DNS:connector.test")]:
        extensions = ["-addext", "basicConstraints=critical,CA:FALSE", "-addext", f"subjectAltName={subject}"]
        issue(name, "-CA", "authority", "-CAkey", "authority.key", *extensions)
    return machine.dir
