"""The admin token, of which the store keeps only a hash."""

import hashlib
import secrets

from monitor.store.database import Database
from monitor.store.tables import TokenRow

_ADMIN = "admin"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class AdminToken:
    def __init__(self, database: Database, chosen: str | None) -> None:
        """`chosen` replaces the stored token, which is also the way back in after losing it."""
        self.generated: str | None = None
        """Set on a store's first start, to be shown once."""
        with database.write() as session:
            stored = session.get(TokenRow, _ADMIN)
            if stored and not chosen:
                self._sha256 = stored.sha256
                return
            if not chosen:
                chosen = self.generated = secrets.token_urlsafe(32)
            self._sha256 = _digest(chosen)
            session.merge(TokenRow(name=_ADMIN, sha256=self._sha256))

    def accepts(self, token: str) -> bool:
        return secrets.compare_digest(_digest(token), self._sha256)
