"""A receipt is a compact JSON Web Signature (RFC 7515) by an Ed25519 key (RFC 8037)."""

import base64
import hashlib
import io
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic_core import to_json

from monitor.core.errors import InputError

_HEADER = {"alg": "EdDSA", "typ": "unmask-receipt"}
_SEAL, _MOST_RECEIPT_BYTES = "receipt.jws", 2**20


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


def seal(files: Mapping[str, bytes], about: Mapping[str, object], key: Ed25519PrivateKey) -> bytes:
    """A ZIP file of `files` and one more: a receipt that says `about`, and has the SHA-256 of each."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    with ZipFile(archive := io.BytesIO(), "w", ZIP_DEFLATED) as written:
        for name, content in files.items():
            written.writestr(name, content)
        written.writestr(_SEAL, sign({**about, "files": digests}, key))
    return archive.getvalue()


def check_sealed(file: Path, pem: bytes) -> dict[str, Any]:
    """What the ZIP file's receipt says, if that key signed it and no file was changed, added or removed."""
    try:
        with ZipFile(file) as archive, archive.open(_SEAL) as receipt:
            content = check(receipt.read(_MOST_RECEIPT_BYTES).decode(errors="replace"), pem)
            members = [each for each in archive.infolist() if not each.is_dir() and each.filename != _SEAL]
            found = {(each.filename, _sha256(archive, each)) for each in members}
    except KeyError as error:
        raise InputError(f"{file}: it has no {_SEAL}, so it is not an export of Unmask.") from error
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file}: the ZIP file is damaged or encrypted.") from error
    if "files" not in content:
        raise InputError(f"{file}: its {_SEAL} is not that of an export.")
    if differing := found ^ content["files"].items():
        raise InputError(f"{file}: it is not valid, since {min(differing)[0]!r} was changed, added or removed.")
    return content


def _sha256(archive: ZipFile, member: ZipInfo) -> str:
    digest = hashlib.sha256()
    with archive.open(member) as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()
