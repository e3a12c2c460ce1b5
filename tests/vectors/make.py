"""Write canonical.json and signed.json beside this script, without Countersign. Needs `pip install rfc8785`."""

import hashlib
import json
from pathlib import Path
from typing import Any

import rfc8785

HERE = Path(__file__).resolve().parent
FROZEN = HERE.parent / "frozen/v1"

Object = dict[str, Any]

ACCEPTED = {
    "layout and member order": ' {\r\n\t"b" : [ true , false , null ] , "a" : { "d" : { } , "c" : [ ] } }\n',
    "whole number with a fraction": "[120.0, 1.2e2, 12000E-2]",
    "negative zero": "[-0, -0.0, 0e5]",
    "smallest without an exponent": "0.000001",
    "largest power of ten with an exponent": "1e-7",
    "seventeen digits": "117.63331139400017",
    "more digits than a double has": "[333333333.33333329, 0.1000000000000000055511151231257827]",
    "fractions": "[4.50, 2e-3, -1499.95, 0.30000000000000004, 1.5e-10]",
    "smallest double": "5e-324",
    "underflow": "[1e-400, -1e-400]",
    "large exponent": "1E+15",
    "2^53 - 1": "[9007199254740991, -9007199254740991, 9007199254740991.0]",
    "escaped solidus": r'"a\/b"',
    "quote and backslash": r'"\u0022\u005c\"\\"',
    "controls with short escapes": r'"\u0008\u0009\u000A\u000C\u000D\b\t\n\f\r"',
    "other controls": r'"\u0000\u000B\u001F"',
    "delete and C1 controls": r'"\u007f\u0080\u009f"',
    "line and paragraph separators": '["\\u2028\\u2029", "\u2028\u2029"]',
    "non-ASCII": r'["\u00e9\u20B9", "é₹"]',
    "no Unicode normalization": r'{"\u00e9": 1, "e\u0301": 2}',
    "surrogate pair": r'["\ud83d\udce6", "📦"]',
    "keys in order of UTF-16 units": r'{"\ufb33": 1, "\ud83d\ude00": 2, "\u20ac": 3, "\u00f6": 4}',
    "keys in order before escaping": r'{"a": 1, "B": 2, "\r": 3, "": 4, "aa": 5, "\"": 6, "#": 7}',
    "integer-like keys": '{"2": 1, "10": 2, "1": 3, "-1": 4, "a": 5, "01": 6}',
    "same key in different objects": '{"a": {"a": 1}, "b": [{"a": 2}, {"a": 3}]}',
}

REFUSED = {
    "duplicate-key": {
        "duplicate key": '{"a": 1, "a": 1}',
        "nested duplicate key": '[{"a": {"b": 1, "b": 2}}]',
        "duplicate key spelled differently": r'{"a": 1, "\u0061": 2}',
    },
    "lone-surrogate": {
        "lone high surrogate": r'"\ud83d"',
        "lone low surrogate": r'"\udce6"',
        "reversed surrogates": r'"\udce6\ud83d"',
        "lone surrogate in a key": r'{"\ud83dx": 1}',
    },
    "number-too-large": {
        "2^53": "9007199254740992",
        "-2^53": "-9007199254740992",
        "rounds to 2^53": "9007199254740991.5",
        "2^64": "18446744073709551616",
        "1e21": "1e21",
        "beyond a double": "1e400",
    },
    "syntax": {
        "nothing": "",
        "trailing comma": "[1,]",
        "comment": "[1] // one",
        "two values": "{} {}",
        "leading zero": "01",
        "no digit after the point": "1.",
        "NaN": "NaN",
        "Infinity": "-Infinity",
        "single quotes": "'a'",
        "unescaped control": '"a\tb"',
        "unknown escape": r'"\x41"',
    },
}


def canonical_vectors() -> list[Object]:
    vectors = []
    for name, text in ACCEPTED.items():
        form = rfc8785.dumps(json.loads(text))
        vectors.append(
            {"name": name, "input": text, "canonical": form.decode(), "hash": hashlib.sha256(form).hexdigest()}
        )
    for error, inputs in REFUSED.items():
        vectors += [{"name": name, "input": text, "error": error} for name, text in inputs.items()]
    return vectors


def vector(name: str, document: Object, key: Object, member: str = "") -> Object:
    sealed = {name: value for name, value in document.items() if name not in ("hash", "signature", "request")}
    return (
        {
            "name": name,
            "document": document,
            "signedText": rfc8785.dumps(document[member] if member else sealed).decode(),
        }
        | {"publicKey": key["publicKey"], "signature": document["signature"]["value"]}
        | ({"hash": document["hash"]} if "hash" in document else {})
        | ({"mlDsa65Key": key["mlDsa65"]} if "mlDsa65" in key else {})
    )


def signed_vectors() -> list[Object]:
    log, records, releases = (
        [json.loads(line) for line in (FROZEN / name).read_bytes().splitlines()]
        for name in ("state/governance.jsonl", "export.jsonl", "releases.jsonl")
    )
    proposals = [json.loads((FROZEN / f"state/changes/{line['changeId']}.json").read_bytes()) for line in log[1:]]
    changes = [proposal["change"] for proposal in proposals]
    people = {key["person"]: key for key in log[0]["admins"] + [c for c in changes if c["kind"] == "key"]}
    source = next(change for change in changes if change["kind"] == "source")
    gate, hybrid = log[0]["gate"], next(change["gate"] for change in changes if change["kind"] == "gate")
    decision = next(record for record in records if record.get("outcome") == "APPROVED")
    approval = decision["request"]["signals"]["approvalArtifact"]
    attested = next(record["request"] for record in records if "attestations" in record.get("request", {}))
    return [
        vector("root line", log[0], gate),
        vector("step-up line", log[2], people[log[2]["checker"]["person"]]),
        vector("proposal", proposals[1], people[proposals[1]["maker"]["person"]]),
        vector("decision record", decision, gate),
        vector("release record", next(record for record in records if record["type"] == "release"), gate),
        vector("outcome record", next(record for record in records if record["type"] == "outcome"), gate),
        vector("hybrid record", records[-1], hybrid),
        vector("approval", approval, people[approval["payload"]["issuer"]["approverId"]], "payload"),
        vector("attestation", attested["attestations"][0], source, "answer"),
        vector("release message", releases[0], gate, "release"),
        vector("hybrid release message", releases[1], hybrid, "release"),
    ]


if __name__ == "__main__":
    for file, items in ("canonical.json", canonical_vectors()), ("signed.json", signed_vectors()):
        (HERE / file).write_text("[\n" + ",\n".join(f"  {json.dumps(item)}" for item in items) + "\n]\n")
