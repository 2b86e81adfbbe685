"""References for one check. Each belongs to one link, is claimed by that link's participant alone, and ends with it."""

from datetime import timedelta

from sqlalchemy import delete, exists, select

from monitor.core.errors import InputError
from monitor.core.names import MOST_CHARACTERS, clean_name, name_key
from monitor.decision.features import Reference
from monitor.store.counters import REVOCATIONS
from monitor.store.database import Database, bump
from monitor.store.erasure import Eraser
from monitor.store.people import PEOPLE, add_person, add_portrait
from monitor.store.tables import PersonRow, TokenRow, now

_PREFIX = "Customer "
GRACE = timedelta(seconds=10)  # a link that is opened at its last moment is marked as in use a little later


def customer_name(number: str) -> str:
    """What the customer is called in claims, approvals and alerts."""
    most = MOST_CHARACTERS - len(_PREFIX)
    if not number.strip() or not name_key(number) or len(number) > most:
        raise InputError(f"A customer number needs 1 to {most} characters.")
    return _PREFIX + clean_name(number)


class Customers:
    def __init__(self, database: Database) -> None:
        self._database, self._eraser = database, Eraser(database)

    def add(self, name: str, link_id: int, png: bytes, reference: Reference, models: str) -> None:
        """It takes the place of the customer's earlier link and reference."""
        with self._database.write() as session:
            if earlier := session.scalar(select(PersonRow).where(PersonRow.key == name_key(name))):
                if earlier.link_id is None:
                    raise InputError(f"{name}: a person is enrolled under this name. Claim them with an ordinary link.")
                session.execute(delete(TokenRow).where(TokenRow.id == earlier.link_id))
                bump(session, REVOCATIONS)
                self._eraser.delete_people(session, PersonRow.id == earlier.id)
            add_portrait(session, add_person(session, name, link_id), png, reference, models)
            bump(session, PEOPLE)
        if earlier:
            self._eraser.release_references()

    def expire(self) -> None:
        """Those whose links have expired or were revoked."""
        is_valid = TokenRow.in_use | (TokenRow.expires_at > now() - GRACE)
        ended = PersonRow.link_id.is_not(None) & ~exists().where(TokenRow.id == PersonRow.link_id, is_valid)
        with self._database.read() as session:
            if not session.scalar(select(PersonRow.id).where(ended).limit(1)):
                return
        with self._database.write() as session:
            self._eraser.delete_people(session, ended)
        self._eraser.release_references()
