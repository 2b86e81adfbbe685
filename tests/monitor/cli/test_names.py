"""The commands that find, rename and remove people, with names that the terminal cannot show."""

from typer.testing import CliRunner

from monitor.cli.commands import app
from tests.monitor.cli.test_cli import unmask
from tests.monitor.store.test_privacy import enrol


def test_names_are_escaped_where_the_encoding_or_the_terminal_could_not_take_them(store, engine, media, monkeypatch):
    enrol(store, engine, media / "astronaut.png", "李明 \u202eRoe")
    enrol(store, engine, media / "admiral.png", "Other")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    shown = r"\u674e\u660e \u202eRoe"
    assert unmask("people", "list", "roe,", "明").stdout == f"{shown}: 1 of 20 references, on the watchlist\n"


def test_person_is_renamed_and_one_entry_removed(store, engine, media):
    def run(*arguments):
        return CliRunner().invoke(app, arguments)

    for name, photo in (("Old", "astronaut.png"), ("Other", "admiral.png")):
        enrol(store, engine, media / photo, name)
    assert run("people", "rename", "old", "Zoë").stdout == "Old is now Zoë.\n"
    assert run("watchlist", "list", "zoe").stdout == "Zoë\tentries 1\tphotos 1\tenrolled\n"
    entry = run("watchlist", "entries", "other").stdout.split()[0]
    assert "they have no entry" in str(run("watchlist", "remove", "Zoë", "--entry", entry).exception)
    assert run("watchlist", "remove", "Other", "--entry", entry).exit_code == 0
    assert [each.name for each in store.watched.people()] == ["Zoë"]
