from contextlib import closing

import pytest

from monitor.errors import InputError
from monitor.inference.engine import Engine
from monitor.references import read_portrait
from monitor.store.database import Database
from monitor.store.people import People
from tests.monitor.inference.test_identity import sface_folder


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "store")) as database:
        yield database


@pytest.fixture
def portrait(engine, media):
    return lambda name: read_portrait(media / name, engine)


def test_references_add_up_under_one_name_however_it_is_typed(database, engine, portrait):
    people = People(database, engine)
    people.enroll("Zoë A", [portrait("astronaut.png")], watchlist=False)
    person = people.enroll(" ZOE\u0308  a", [portrait("astronaut.png"), portrait("astronaut.mkv")], watchlist=False)
    assert people.everyone() == [person]
    assert (person.name, person.references) == ("Zoë A", 2)


def test_refused_enrolment_changes_nothing(database, engine, portrait):
    people = People(database, engine)
    person = people.enroll("A", [portrait("astronaut.png")], watchlist=False)
    with pytest.raises(InputError, match="someone else is enrolled"):
        people.enroll("A", [portrait("admiral.png")], watchlist=True)
    with pytest.raises(InputError, match="not the same person"):
        people.enroll("B", [portrait("admiral.png"), portrait("astronaut.png")], watchlist=True)
    assert people.everyone() == [person]


def test_gallery_follows_the_store_and_keeps_unchanged_claims(database, engine, portrait):
    people = People(database, engine)
    people.enroll("A", [portrait("astronaut.png")], watchlist=False)
    first = people.gallery()
    assert people.gallery(first) is first
    added = people.enroll("B", [portrait("admiral.png")], watchlist=True)
    second = people.gallery(first)
    assert (second.claims["a"] is first.claims["a"], second.watchlist.people) == (True, {"B"})
    people.remove(added.id)
    third = people.gallery(second)
    assert (list(third.claims), third.watchlist.people) == (["a"], set())


def test_another_model_embeds_again_from_the_stored_heads(database, engine, portrait, peer_models, tmp_path):
    People(database, engine).enroll("A", [portrait("astronaut.png")], watchlist=False)
    sface = Engine(identity_model=str(sface_folder(peer_models, tmp_path)), device="cpu")
    (stored,) = People(database, sface).gallery().claims["a"].references
    assert stored.identity @ sface.reference(portrait("astronaut.png").head, 1).identity > 0.999
