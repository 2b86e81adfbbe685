"""A receipt is a compact JSON Web Signature (RFC 7515) by an Ed25519 key (RFC 8037)."""

import base64
import json
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic_core import to_json

from monitor.core.errors import InputError

_HEADER = {"alg": "EdDSA", "typ": "unmask-receipt"}


def _encode(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def _decode(text: str) -> bytes:
    return base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)


def sign(content: object, key: Ed25519PrivateKey) -> str:
    signed = f"{_encode(to_json(_HEADER))}.{_encode(to_json(content))}"
    return f"{signed}.{_encode(key.sign(signed.encode()))}"


def public_pem(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def check(receipt: str, pem: bytes) -> dict[str, Any]:
    """What the receipt says, if that key signed it."""
    try:
        key = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError("The key is not an Ed25519 public key in PEM. Get it from /api/receipt-key.")
    try:
        header, payload, signature = receipt.strip().split(".")
        key.verify(_decode(signature), f"{header}.{payload}".encode())
    except (ValueError, InvalidSignature) as error:
        raise InputError("The receipt is not valid: it was changed, or another key signed it.") from error
    content: dict[str, Any] = json.loads(_decode(payload))
    return content
