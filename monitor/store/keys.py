"""The key that signs receipts. It lies in the store, so that all nodes share it and a backup has it."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from monitor.store.database import Database
from monitor.store.tables import KeyRow

_RECEIPTS = "receipts"


def receipt_key(database: Database) -> Ed25519PrivateKey:
    """The first to ask makes it."""
    with database.write() as session:
        if not (row := session.get(KeyRow, _RECEIPTS)):
            session.add(row := KeyRow(name=_RECEIPTS, secret=Ed25519PrivateKey.generate().private_bytes_raw()))
        return Ed25519PrivateKey.from_private_bytes(row.secret)
