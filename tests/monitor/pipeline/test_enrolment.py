from contextlib import closing

import pytest

from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.inference.engine import Engine
from monitor.pipeline.enrolment import Enroller
from monitor.pipeline.references import read_portrait
from monitor.store.database import Database
from monitor.store.erasure import Eraser
from monitor.store.people import People
from tests.monitor.inference.test_identity import sface_folder

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "store", load_settings().database_url)) as database:
        yield database


@pytest.fixture
def portrait(engine, media):
    return lambda name: read_portrait(media / name, engine)


def test_references_add_up_under_one_name_however_it_is_typed(database, engine, portrait):
    people = Enroller(People(database), engine)
    people.enroll("Zoë A", [portrait("astronaut.png")], watchlist=False)
    person = people.enroll(" ZOE\u0308  a", [portrait("astronaut.png"), portrait("astronaut.mkv")], watchlist=False)
    assert people.everyone() == [people.person(person.id)]
    assert (person.name, person.references) == ("Zoë A", 2)


def test_refused_enrolment_changes_nothing(database, engine, portrait):
    people = Enroller(People(database), engine)
    person = people.enroll("A", [portrait("astronaut.png")], watchlist=False)
    with pytest.raises(InputError, match="someone else is enrolled"):
        people.enroll("A", [portrait("admiral.png")], watchlist=True)
    with pytest.raises(InputError, match="not the same person"):
        people.enroll("B", [portrait("admiral.png"), portrait("astronaut.png")], watchlist=True)
    assert [each.photos for each in people.everyone()] == [person.photos]


def test_directory_follows_the_store_and_keeps_unchanged_claims(database, engine, portrait):
    people = Enroller(People(database), engine)
    people.enroll("A", [portrait("astronaut.png")], watchlist=False)
    first = people.directory()
    assert people.directory() is first
    people.enroll("B", [portrait("admiral.png")], watchlist=True)
    assert (people.directory().claim("a") is first.claim("A"), people.directory().claim("b").name) == (True, "B")
    Eraser(database).person("b")
    assert list(people.directory().claims) == ["a"]


def test_enrolment_warns_of_a_morph_and_of_a_face_that_has_another_name(database, engine, portrait):
    people = Enroller(People(database), engine)
    assert people.enroll("A", [portrait("astronaut.png")], watchlist=False).warnings == []
    assert "enrolled already, as A" in people.enroll("B", [portrait("astronaut.mkv")], watchlist=False).warnings[-1]
    morph = people.enroll("C", [portrait("morph.png")], watchlist=False)
    assert "artefacts of blending" in morph.warnings[0] and morph.photos[0].warnings


def test_names_resolve_as_meetings_spell_them_and_an_ambiguous_one_asks(database, engine, portrait):
    people = Enroller(People(database), engine)
    for name in ("Zoë O'Neil-Åberg", "José Ruiz", "Jose Ruiz"):
        person = people.enroll(name, [portrait("astronaut.png")], watchlist=False)
    People(database).set_aliases(person.id, ["Pepe"])
    resolve = people.directory().resolve
    for spelling in ("O’NEIL-ABERG, Zoe (Guest)", "Dr. zoe.oneil-aberg | Acme"):  # noqa: RUF001
        assert resolve(spelling).name == "Zoë O'Neil-Åberg"
    assert [resolve(each).name for each in ("josé ruiz", "PEPE")] == ["José Ruiz", "Jose Ruiz"]
    for spelling, cause in (("Ruiz, Jose", "José Ruiz or Jose Ruiz"), ("Zoë", "nobody"), ("(Guest)", "nobody")):
        with pytest.raises(InputError, match=cause):
            resolve(spelling)


def test_another_model_embeds_again_from_the_stored_heads(database, engine, portrait, peer_models, tmp_path):
    Enroller(People(database), engine).enroll("A", [portrait("astronaut.png")], watchlist=False)
    sface = Engine(identity_model=str(sface_folder(peer_models, tmp_path)), models="small", device="cpu")
    (stored,) = Enroller(People(database), sface).directory().claims["a"].references
    assert stored.identity @ sface.reference(portrait("astronaut.png").head, 1).identity > 0.999
