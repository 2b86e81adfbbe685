"""`unmask enroll` and `unmask people`."""

import getpass
from contextlib import closing
from itertools import groupby
from pathlib import Path

from monitor.cli.terminal import BAD_INPUT, err, out
from monitor.core.errors import InputError
from monitor.core.names import clean_name, printable
from monitor.core.settings import Settings
from monitor.core.threads import mapped
from monitor.decision.identity_index import IdentityIndex
from monitor.inference.engine import Engine
from monitor.pipeline.enrolment import Enroller, Enrolment
from monitor.pipeline.references import Portrait, read_portrait
from monitor.sources.photos import photos_by_person
from monitor.store.people import MOST_REFERENCES
from monitor.store.store import Store


def audit(store: Store, action: str, detail: str = "") -> None:
    store.audit.record(f"{getpass.getuser()} (command line)", action, detail)


def _portraits(files: list[Path], engine: Engine) -> list[Portrait] | None:
    """None if any is refused. Each refusal is printed."""
    portraits = []
    for file in files:
        try:
            portraits.append(read_portrait(file, engine).embedded(engine))
        except InputError as error:
            err.print(printable(str(error)))
    return portraits if len(portraits) == len(files) else None


def _announce(person: Enrolment, store: Store) -> None:
    audit(store, "enroll", f"person {person.id}, {person.name}")
    where = "on the watchlist" if person.watchlist else "enrolled"
    out.print(
        f"{printable(person.name)} is {where}, with {person.references} reference{'s' * (person.references > 1)}."
    )
    for warning in person.warnings:
        err.print(printable(warning))


def enroll(name: str, files: list[Path], settings: Settings, *, watchlist: bool) -> int:
    name, engine = clean_name(name), Engine.from_settings(settings)
    if not (portraits := _portraits(files, engine)):
        return BAD_INPUT
    with closing(Store(settings)) as store:
        _announce(Enroller(store.people, engine).enroll(name, portraits, watchlist=watchlist), store)
    return 0


def enroll_folder(folder: Path, settings: Settings) -> int:
    photos, engine, status = sorted(photos_by_person(folder)), Engine.from_settings(settings), 0
    with closing(Store(settings)) as store:
        people = [(name, [file for _, file in own]) for name, own in groupby(photos, key=lambda each: each[0])]
        read = mapped(lambda person: _portraits(person[1], engine), people, settings.workers, 4 * settings.workers)
        enroller = Enroller(store.people, engine)
        others = IdentityIndex(enroller.directory().claims.values())
        for (name, _), portraits in zip(people, read, strict=True):
            try:
                if not portraits:
                    raise InputError(f"{name} is not enrolled.")
                _announce(enroller.enroll(name, portraits, watchlist=False, others=others), store)
            except InputError as error:
                err.print(printable(str(error)))
                status = BAD_INPUT
    return status


def list_people(query: str, store: Store, engine: Engine) -> None:
    audit(store, "people list")
    for person in Enroller(store.people, engine).everyone(query):
        watched = ", on the watchlist" * person.watchlist
        out.print(f"{printable(person.name)}: {person.references} of {MOST_REFERENCES} references{watched}")


def rename(name: str, new_name: str, store: Store) -> None:
    old = store.people.rename(store.people.id_of(name), new_name)
    audit(store, "people rename", f"from {old} to {clean_name(new_name)}")
    out.print(printable(f"{old} is now {clean_name(new_name)}."))


def erase(name: str, store: Store) -> None:
    erased = store.eraser.person(name)
    audit(store, "people erase", erased.summary)
    out.print(printable(f"{name} is erased. Records that named them now say {erased.pseudonym}."))
    for sentence in erased.kept or ["No incident keeps anything of them."]:
        out.print(printable(sentence))
