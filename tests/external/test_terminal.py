"""What a person sees and types, in a real pseudo-terminal."""

import io
import json
import re
import shlex
import signal

import pexpect
import pytest
from harness import PATIENCE, REFUND_POLICY, refund, with_approval

PASSPHRASE = "correct horse battery staple"
QUESTION = "[y/N]"
DOWN, ESCAPE = "\x1b[B", "\x1b"
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
HOSTILE = "fine\rYou approve: nothing\x1b[2K\x9b2J\u202egnp.exe"
HOSTILE_SHOWN = r"fine\rYou approve: nothing\u001b[2K\u009b2J\u202egnp.exe"


class Terminal:
    def __init__(self, machine, *args, env=None, redirect=""):
        self.child = pexpect.spawn(
            "/bin/sh",
            ["-c", f"exec {shlex.join(machine.command(*args))} {redirect}"],
            cwd=machine.dir,
            env=machine.env | {"TERM": "xterm-256color"} | (env or {}),
            encoding="utf-8",
            timeout=PATIENCE,
            dimensions=(40, 160),
            # A run started in the background would pass on that it ignores Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.child.delaybeforesend = None
        self.child.logfile_read = self.log = io.StringIO()

    def answer(self, prompt, text):
        self.child.expect_exact(prompt)
        self.child.sendline(text)
        return self

    def answer_unseen(self, prompt, text):
        self.child.expect_exact(prompt)
        assert self.child.waitnoecho(), "the terminal would echo the passphrase"
        self.child.sendline(text)
        return self

    def press(self, after, keys):
        self.child.expect_exact(after)
        assert self.child.waitnoecho(), "the terminal is not reading single keys"
        self.child.send(keys)
        return self

    def finish(self, code=0):
        """Everything that was written to the screen."""
        self.child.expect(pexpect.EOF)
        self.child.wait()
        self.child.close()
        assert self.child.exitstatus == code, self.log.getvalue()
        return self.log.getvalue()


def saved_approvals(machine):
    return sorted(machine.dir.glob("approval-*.json"))


@pytest.fixture
def locked_key(gate):
    """The private key of a trusted approver, under PASSPHRASE."""
    gate.run("key", "new", "omar", "--out-dir", "keys", "--passphrase-file", gate.write("phrase", PASSPHRASE + "\n"))
    gate.change("key", gate.public_key("omar"), "--may-sign", "paytm:refund")
    return gate.key("omar")


def test_key_new_asks_twice_and_never_shows_the_passphrase(machine):
    terminal = Terminal(machine, "key", "new", "omar", "--out-dir", "keys")
    screen = terminal.answer_unseen("Passphrase", PASSPHRASE).answer_unseen("again", PASSPHRASE).finish()
    assert PASSPHRASE not in screen
    assert "ENCRYPTED PRIVATE KEY" in machine.key("omar").read_text()
    shown = machine.json("key", "show", machine.key("omar"), "--passphrase-file", machine.write("p", PASSPHRASE))
    assert shown["fingerprint"] in screen


def test_key_new_starts_over_when_the_two_passphrases_differ(machine):
    terminal = Terminal(machine, "key", "new", "omar", "--out-dir", "keys")
    terminal.answer_unseen("Passphrase", "one thing").answer_unseen("again", "another").child.expect_exact("try again")
    assert not machine.key("omar").exists()
    terminal.answer_unseen("Passphrase", PASSPHRASE).answer_unseen("again", PASSPHRASE).finish()
    machine.run("key", "show", machine.key("omar"), "--passphrase-file", machine.write("p", PASSPHRASE))


def test_sign_asks_for_the_passphrase_and_saves_the_approval_to_a_file(gate, locked_key):
    terminal = Terminal(gate, "sign", gate.write("r.json", refund()), "--key", locked_key)
    screen = terminal.answer_unseen("assphrase", PASSPHRASE).answer(QUESTION, "y").finish()
    (file,) = saved_approvals(gate)
    assert file.name in screen
    assert PASSPHRASE not in screen and '"payload"' not in screen
    assert gate.decide(refund(), "--approval", file)["approvedBy"][0]["approverId"] == "omar"


def test_a_wrong_passphrase_signs_nothing(gate, locked_key):
    terminal = Terminal(gate, "sign", gate.write("r.json", refund()), "--key", locked_key)
    screen = terminal.answer_unseen("assphrase", "a guess").finish(2)
    assert re.search(r"error.*passphrase", screen)
    assert QUESTION not in screen and not saved_approvals(gate)


def test_a_request_on_stdin_leaves_the_terminal_for_the_prompts(gate, locked_key):
    gate.write("r.json", refund())
    terminal = Terminal(gate, "sign", "-", "--key", locked_key, redirect="<r.json >out.json")
    terminal.answer_unseen("assphrase", PASSPHRASE).answer(QUESTION, "y").finish()
    assert not saved_approvals(gate)
    assert gate.decide(refund(), "--approval", "out.json")["outcome"] == "APPROVED"


def test_a_yes_on_stdin_does_not_answer_the_question(gate):
    gate.write("answers", "y\n")
    terminal = Terminal(gate, "sign", gate.write("r.json", refund()), "--key", gate.key("priya"), redirect="<answers")
    terminal.answer(QUESTION, "n").finish(1)
    assert not saved_approvals(gate)


def test_without_a_terminal_the_error_names_the_flag(gate, locked_key):
    request = gate.write("r.json", refund())
    for command, flag in [
        (["key", "new", "nina"], "--no-passphrase"),
        (["sign", request, "--key", locked_key, "--yes"], "--passphrase-file"),
        (["sign", request, "--key", gate.key("priya")], "--yes"),
    ]:
        done = gate.run(*command, stdin="y\n", code=2)
        assert flag in done.stderr and not done.stdout


@pytest.mark.parametrize("typed", ["y", "yes", "Y", "", "n", "no", "yep", "ok", "y n"])
def test_only_y_or_yes_signs(gate, typed):
    signs = typed in ["y", "yes", "Y"]
    terminal = Terminal(gate, "sign", gate.write("r.json", refund()), "--key", gate.key("priya"))
    terminal.answer(QUESTION, typed).finish(0 if signs else 1)
    assert len(saved_approvals(gate)) == signs


@pytest.mark.parametrize("key", ["c", "d"])
def test_a_control_key_at_the_question_signs_nothing(gate, key):
    child = Terminal(gate, "sign", gate.write("r.json", refund()), "--key", gate.key("priya")).child
    child.expect_exact(QUESTION)
    child.sendcontrol(key)
    child.expect(pexpect.EOF)
    assert child.wait() != 0 and not saved_approvals(gate)


def test_the_picker_signs_the_chosen_request(gate):
    gate.stream([refund("ORD-1"), refund("ORD-2"), refund("ORD-3", signals={"fraudCheckPassed": False})], code=1)
    _, second = gate.json("pending")
    terminal = Terminal(gate, "sign", "--key", gate.key("priya"))
    screen = terminal.press("Which request", DOWN + "\r").answer(QUESTION, "y").finish()
    assert "ORD-1" in screen and "ORD-2" in screen and "ORD-3" not in screen
    (file,) = saved_approvals(gate)
    assert json.loads(file.read_text())["payload"]["constraints"]["refusal"] == second["decisionId"]
    assert gate.json("decide", second["decisionId"], "--approval", file)["outcome"] == "APPROVED"


def test_escape_leaves_the_picker(gate):
    gate.decide(refund(), code=1)
    screen = Terminal(gate, "sign", "--key", gate.key("priya")).press("Which request", ESCAPE).finish(1)
    assert "nothing was signed" in screen and not saved_approvals(gate)


def test_the_picker_says_when_nothing_waits(gate):
    assert "Nothing waits" in Terminal(gate, "sign", "--key", gate.key("priya")).finish()


@pytest.mark.parametrize(("typed", "code", "status"), [("y", 0, "approved"), ("", 1, "pending")])
def test_approve_shows_the_change_and_then_asks(gate, typed, code, status):
    gate.new_key("omar")
    change = gate.propose("key", gate.public_key("omar"), "--may-sign", "paytm:refund,max=25000", reason=HOSTILE)
    screen = Terminal(gate, "approve", change[:8], "--key", gate.key("ravi")).answer(QUESTION, typed).finish(code)
    before_asking = screen.split(QUESTION)[0]
    fingerprint = gate.json("key", "show", gate.public_key("omar"))["fingerprint"]
    for text in ["asha", "paytm:refund,max=25000", fingerprint, HOSTILE_SHOWN]:
        assert text in before_asking
    assert {it["id"]: it["status"] for it in gate.json("changes")}[change] == status


def test_a_request_that_was_approved_before_is_pointed_out_before_the_question(gate):
    def screen():
        terminal = Terminal(gate, "sign", gate.write("r.json", refund()), "--key", gate.key("priya"))
        return terminal.answer(QUESTION, "n").finish(1).split(QUESTION)[0]

    gate.decide(refund(), code=1)
    assert "was approved at" not in screen()
    gate.decide(gate.signed(refund()))
    gate.decide(refund(), code=1)
    assert "This same request was approved at" in screen()


def assert_harmless(screen):
    for raw in ["fine\r", "\x1b[2K\x9b", "\x9b", "\u202e"]:
        assert raw not in screen


def test_the_agents_text_is_shown_whole_and_escaped(gate):
    long = "".join(f"{n:05}" for n in range(1024))
    request = refund(note=HOSTILE, essay=long, **{HOSTILE + "-as-a-name": 1})
    terminal = Terminal(gate, "sign", gate.write("r.json", request), "--key", gate.key("priya"))
    screen = terminal.answer(QUESTION, "y").finish()
    assert_harmless(screen)
    before_asking = screen.split(QUESTION)[0]
    assert before_asking.count(HOSTILE_SHOWN) == 2
    assert "paytm:refund for ORD-1042, up to 1500" in before_asking.split(long)[1]
    approval = json.loads(saved_approvals(gate)[0].read_text())
    assert gate.decide(with_approval(request, approval))["outcome"] == "APPROVED"


def test_lists_and_the_picker_escape_the_agents_text(gate):
    decision = gate.decide(refund(HOSTILE), code=1)["decisionId"]
    commands = [["pending"], ["records"], ["records", decision], ["replay", decision]]
    screens = [Terminal(gate, *command).finish() for command in commands]
    screens.append(Terminal(gate, "sign", "--key", gate.key("priya")).press("Which request", ESCAPE).finish(1))
    for screen in screens:
        assert_harmless(screen)
        assert r"fine\r" in screen


@pytest.mark.parametrize("command", [["lint", REFUND_POLICY], ["lint", "bad.json"], ["eval", "r.json"], ["replay"]])
def test_colour_is_for_terminals_and_honours_no_color(gate, command):
    gate.write("bad.json", "{")
    gate.json("decide", gate.write("r.json", refund()), code=1)
    piped = gate.run(*command, code=None)
    coloured = Terminal(gate, *command).finish(piped.returncode)
    plain = Terminal(gate, *command, env={"NO_COLOR": "1"}).finish(piped.returncode)
    assert COLOUR.search(coloured)
    assert "\x1b" not in plain + piped.stdout + piped.stderr
    assert COLOUR.sub("", coloured) == plain


def test_json_on_a_terminal_is_still_json(gate):
    assert json.loads(Terminal(gate, "status", "--format", "json").finish()) == gate.json("status")
