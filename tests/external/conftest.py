import pytest

pytest.register_assert_rewrite("harness")

from harness import Gate, Machine  # noqa: E402


@pytest.fixture
def machine(tmp_path):
    """A machine with no state, no gate and no key."""
    return Machine(tmp_path / "machine")


@pytest.fixture
def gate(tmp_path):
    return Gate.for_refunds(tmp_path / "gate")
