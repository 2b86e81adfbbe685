"""`unmask enroll`."""

from contextlib import closing
from pathlib import Path

from monitor.commands.terminal import BAD_INPUT, err, out, plain
from monitor.errors import InputError
from monitor.inference.engine import Engine
from monitor.names import clean_name
from monitor.references import read_portrait
from monitor.settings import Settings
from monitor.store.database import Database
from monitor.store.people import People


def enroll(name: str, files: list[Path], settings: Settings, *, watchlist: bool) -> int:
    name, engine, portraits = clean_name(name), Engine.from_settings(settings), []
    for file in files:
        try:
            portraits.append(read_portrait(file, engine))
        except InputError as error:
            err.print(plain(str(error)))
    if len(portraits) < len(files):
        return BAD_INPUT
    with closing(Database(settings.data)) as database:
        person = People(database, engine).enroll(name, portraits, watchlist=watchlist)
    where = "on the watchlist" if person.watchlist else "enrolled"
    out.print(f"{person.name} is {where}, with {person.references} reference{'s' * (person.references > 1)}.")
    return 0
