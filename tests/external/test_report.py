"""The audit report, as headless Chromium builds and prints it."""

import json
import re
import tempfile
from html.parser import HTMLParser

import pytest
from harness import REFUND_POLICY, Gate, WebServer, json_lines, program, refund

HOSTILE = "</td></title><script>document.title='ran'</script><img src=x onerror=alert(1)>\"'&lt;{{7*7}}"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # The sandbox can't start as root or in most containers, and the only pages are the ones made here.
    "--no-sandbox",
]
NO_DESKTOP = dict.fromkeys(["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"], "disabled:")


def chromium(machine, page, *flags):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program("chromium"), *FLAGS, f"--user-data-dir={profile}", *flags, (machine.dir / page).as_uri()]
        return machine.execute(command, env=NO_DESKTOP).stdout


class Page(HTMLParser):
    """The tags, attributes, text and table rows of a document."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows, self.in_cell = set(), [], "", [], False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag != "td"

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data

    def assert_inert(self):
        assert not self.tags & {"script", "img", "iframe", "link", "object", "embed", "form", "base"}
        for name, _ in self.attributes:
            assert not name.startswith("on") and name not in ["src", "srcset", "href", "xlink:href"]
        assert not re.search(r"url\(|@import|https?://", self.text)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """A gate with three days of decisions, and their report."""
    gate = Gate.for_refunds(tmp_path_factory.mktemp("report"), clock="-4d")
    with gate.at("-4d"):
        gate.add_approver("omar", "paytm:refund", reason="Covers the weekend")
    for day, person, amount in [(3, "priya", 1500), (2, "priya", 250.5), (1, "omar", 40000)]:
        with gate.at(f"-{day}d"):
            request = refund(f"ORD-{day}", amount)
            gate.stream([request, gate.signed(request, person=person)], code=1)
    gate.decide(refund(signals={"fraudCheckPassed": False}), code=1)
    gate.change("revoke", "omar", reason="Left the company")
    gate.run("report", "--out", "report.html")
    return gate


def test_the_page_shows_the_verdict_and_the_figures(audited):
    page = Page(chromium(audited, "report.html", "--dump-dom"))
    page.assert_inert()
    assert {"svg", "rect"} <= page.tags
    assert ("aria-label", "3 approved and 4 refused decisions over time") in page.attributes
    for text in ["Every record was reproduced", "can't prove", "revoked since", audited.json("status")["root"]]:
        assert text in page.text
    endings = [row[-2:] for row in page.rows] + [row[-1:] for row in page.rows]
    for cells in [["ORD-1, 40,000", "omar"], ["ORD-2, 250.5", "priya"], ["Covers the weekend"], ["Left the company"]]:
        assert cells in endings
    refusals = {row[1]: row[3] for row in page.rows if row[1:2] in (["needs-manager"], ["fraud"]) and row[2]}
    assert refusals == {"needs-manager": "3", "fraud": "1"}
    totals = {row[0]: (row[2], re.sub(r"[^\d.]", "", row[3])) for row in page.rows if row[1:2] == ["paytm:refund"]}
    assert totals == {"priya": ("2", "1750.5"), "omar": ("1", "40000")}


def test_the_page_prints_to_a_short_pdf(audited):
    chromium(audited, "report.html", "--print-to-pdf=report.pdf")
    pdf = (audited.dir / "report.pdf").read_bytes()
    assert pdf.startswith(b"%PDF-") and b"Countersign audit report" in pdf
    assert 1 <= len(re.findall(rb"/Type\s*/Page\b", pdf)) <= 3


def test_the_page_fetches_nothing_even_if_markup_got_into_it(audited):
    with WebServer() as server:
        server.listen()
        markup = (
            f'<img src="{server.url}"><link rel="stylesheet" href="{server.url}"><script src="{server.url}"></script>'
        )
        html = (audited.dir / "report.html").read_text()
        assert html.count("</body>") == 1
        chromium(audited, audited.write("marked.html", html.replace("</body>", markup + "</body>")), "--dump-dom")
        assert server.requests == []
        chromium(audited, audited.write("control.html", markup), "--dump-dom")
        assert server.requests


def test_hostile_text_stays_text_and_tampering_is_the_verdict(gate):
    policy = json.loads(REFUND_POLICY.read_text()) | {"policyVersion": "2.0.0", "description": HOSTILE}
    policy["rules"][-1]["outcome"]["reason"] = HOSTILE
    gate.change("policy", gate.write("policy.json", policy), reason=HOSTILE + "\u202e")
    request = refund(HOSTILE) | {"policy": {"name": "customer-refund", "version": "2.0.0"}}
    misnamed = request | {"policy": {"name": HOSTILE, "version": HOSTILE}}
    gate.stream([request, gate.signed(request), misnamed, request], code=None)
    *sound, last = gate.records()
    name = "<img src=x onerror=alert(2)>.jsonl"
    gate.write(name, json_lines([*sound, last | {"reason": HOSTILE + "!"}]))
    gate.run("report", name, "--out", "report.html", code=1)

    page = Page(chromium(gate, "report.html", "--dump-dom"))
    page.assert_inert()
    assert HOSTILE + r"\u202e" in page.text and "\u202e" not in page.text and name in page.text
    assert "Not reproduced: 1 of" in page.text and "Every record was reproduced" not in page.text
    assert [str(last["seq"]), "tampered"] in [row[:2] for row in page.rows]
