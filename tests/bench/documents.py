"""Signs the documents of docs/formats.md directly, since a process for each would take hours."""

import base64
import hashlib
import json
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

Json = Any

# RFC 8785, as long as numbers are whole and text is ASCII.
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest(value: Json) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def moment(hours_ahead: int = 0) -> str:
    return (datetime.now(UTC) + timedelta(hours=hours_ahead)).isoformat(timespec="milliseconds")[:-6] + "Z"


@dataclass(frozen=True)
class Key:
    person: str
    secret: Ed25519PrivateKey = field(default_factory=Ed25519PrivateKey.generate)
    # For the payload of each approval that it signs.
    constraints: Json = None

    @property
    def id(self) -> str:
        return f"{self.person}-1"

    @property
    def signatory(self) -> Json:
        return {"person": self.person, "keyId": self.id}

    @property
    def public(self) -> str:
        return base64.b64encode(self.secret.public_key().public_bytes_raw()).decode()

    @property
    def public_pem(self) -> str:
        form = serialization.PublicFormat.SubjectPublicKeyInfo
        return self.secret.public_key().public_bytes(serialization.Encoding.PEM, form).decode()

    @property
    def private_pem(self) -> str:
        form = serialization.PrivateFormat.PKCS8
        return self.secret.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()

    @cached_property
    def _validity(self) -> tuple[str, str]:
        """One period for all its approvals, longer than any run."""
        return moment(), moment(hours_ahead=12)

    def sign(self, value: Json) -> Json:
        signature = base64.b64encode(self.secret.sign(canonical(value).encode())).decode()
        return {"algorithm": "ed25519", "keyId": self.id, "value": signature}

    def seal(self, document: Json) -> Json:
        return {**document, "signature": self.sign(document)}

    def approval(self, intent: Json) -> Json:
        """For the intent's order, up to its amount."""
        (issued, expires), nonce = self._validity, str(uuid.uuid4())
        payload = {
            "version": 1,
            "approvalId": nonce,
            "nonce": nonce,
            "issuer": {"approverId": self.person, "keyId": self.id},
            "issuedAt": issued,
            "expiresAt": expires,
            "capability": intent["action"],
            "resourceId": intent["parameters"]["orderId"],
            "scope": {"field": "value", "comparator": "lte", "value": intent["parameters"]["amount"]},
        }
        if self.constraints:
            payload["constraints"] = self.constraints
        return {"payload": payload, "signature": {**self.sign(payload), "signedAt": issued}}

    def attestation(self, claim: str, subject: str) -> Json:
        """This key's person, as a source, says that the claim is true."""
        answer = {"version": 1, "source": self.person, "claim": claim, "subject": subject}
        answer |= {"status": "observed", "value": True, "observedAt": moment()}
        return {"answer": answer, "signature": self.sign(answer)}
