import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from sqlalchemy import select

from models.catalogue import SHIPPED_WEIGHTS, model_id
from monitor.alerts.detail import load_detail
from monitor.alerts.triage import Change, amend
from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.core.settings import load_settings
from monitor.inference.engine import Engine
from monitor.pipeline.references import read_watched
from monitor.pipeline.watchlist import StoredWatchlist, entry_of
from monitor.pipeline.watchlist_files import export_file, import_file
from monitor.store.tables import WatchedBlockRow, WatchedRow
from monitor.store.watched import Entry
from monitor.store.watched_blocks import BLOCK_IDS
from monitor.tracing.suspects import Suspect
from tests.monitor.store.test_erasure import found_in
from tests.monitor.store.test_privacy import enrol
from tests.stores import WiredStore

pytestmark = pytest.mark.usefixtures("either_database")
RELEASED_EXPORT = Path(__file__).with_name("watchlist-0.1.0.npz")
"""Release 0.1.0 wrote it, from the demo's two photos."""


@pytest.fixture
def watch(store, engine, media):
    def add(name, photo, keep_photo=True):
        store.watchlist.add(
            [entry_of(name, read_watched(media / photo, photo, engine), engine.tracer, keep_photo=keep_photo)]
        )

    return add


def matches(store, finding):
    store.watchlist.refresh()
    return [lead.person for lead in store.watchlist.index.trace(finding.leads.suspect) if lead.match]


@pytest.fixture
def retrained(tmp_path):
    """An engine whose tracer is another file."""
    folder = shutil.copytree(SHIPPED_WEIGHTS, tmp_path / "weights")
    graph, before = onnx.load(file := folder / "driver.onnx"), model_id(folder / "driver.onnx")
    graph.doc_string = "retrained"
    onnx.save(graph, file)
    for calibration in folder.glob("*-small.json"):
        calibration.write_text(calibration.read_text().replace(before, model_id(file)))
    return Engine(identity_model="builtin", weights=folder, models="small", device="cpu")


def test_index_follows_what_another_process_does_to_the_store(store, engine, watch, findings):
    with closing(WiredStore(load_settings(), engine)) as service:
        assert matches(service, findings()) == []
        for name in ("Driver", "DRIVER"):
            watch(name, "admiral.png")
        assert (matches(service, findings()), len(service.watchlist.index)) == (["Driver"], 1)
        store.eraser.watched("driver")
        watch("Other", "astronaut.png")
        assert (matches(service, findings()), service.watchlist.index.people) == ([], {"Other"})


def test_long_list_loads_from_blocks_that_keep_no_erased_face_and_no_old_name(store, engine, media, retrained):
    def stored_blocks():
        with store.database.read() as session:
            return session.scalars(select(WatchedBlockRow.number).distinct().order_by(WatchedBlockRow.number)).all()

    def at_a_start():
        (started := StoredWatchlist(store.watched, engine)).refresh()
        return started.index

    def traced(index):
        return [index.trace(Suspect(vectors[at], 1))[0].person for at in (0, BLOCK_IDS, -1)]

    vectors = unit(np.random.default_rng(0).standard_normal((2 * BLOCK_IDS + 9, engine.tracer.width), np.float32))
    person, names = enrol(store, engine, media / "admiral.png", "Driver"), [f"P{at}" for at in range(len(vectors))]
    (other := StoredWatchlist(store.watched, retrained)).add([Entry("Other", vectors[1])])
    store.watchlist.add([Entry(name, each, b"a photo") for name, each in zip(names, vectors, strict=True)])
    face = [store.watched.entry(1).embedding.astype("<f2").tobytes()[100:132]]
    assert (stored_blocks(), "watched_blocks" in found_in(store.database, [], face)) == ([0, 1], True)
    assert (len(index := at_a_start()), traced(index)) == (len(names) + 2, [names[at] for at in (0, BLOCK_IDS, -1)])

    store.people.rename(person.id, "Renamed")
    other.store_blocks()  # it lacks the tracer of the entries with photos
    assert at_a_start().people == {"Renamed", "Other", *names}
    store.watchlist.store_blocks()
    assert stored_blocks() == [0, 1]
    store.eraser.person("Renamed")
    assert (stored_blocks(), found_in(store.database, ["renamed"], face), at_a_start().people) == (
        [1],
        set(),
        {"Other", *names},
    )


def test_refused_entries_leave_nothing(store, findings):
    embedding = findings().leads.suspect.embedding
    with pytest.raises(InputError, match="20 watchlist entries"):
        store.watchlist.add([Entry("B", embedding), *(Entry("A", embedding * scale) for scale in range(1, 22))])
    assert store.watched.people() == []


def test_new_tracer_embeds_photos_again_and_keeps_the_old_one_for_the_rest(store, engine, watch, findings, retrained):
    watch("Driver", "admiral.png", keep_photo=False)
    watch("Other", "astronaut.png")
    with closing(WiredStore(load_settings(), retrained)) as later:
        assert matches(later, findings()) == ["Driver"]
    with store.database.read() as session:
        assert session.scalars(select(WatchedRow.tracer).order_by(WatchedRow.id)).all() == [
            engine.tracer.id,
            retrained.tracer.id,
        ]


def test_unknown_driver_is_linked_across_calls_and_named_once_watched(store, engine, watch, findings, retrained):
    first, other = store.alerts.save(findings()), store.alerts.save(findings("astronaut.mkv", "admiral.png"))
    with closing(WiredStore(load_settings(), retrained)) as later:
        later.alerts.drivers.load()
        claim_of = later.enroller.directory().claim
        second = later.alerts.save(replace(findings("admiral.mkv"), call="another"))
        linked = load_detail(later.database, retrained, first.id).linked
        assert linked.summary == "The same unknown person seems to be behind these 2 incidents, wearing 2 faces."
        assert ([each.id for each in linked.others], load_detail(later.database, retrained, other.id).linked) == (
            [second.id],
            None,
        )

        watch("Driver", "admiral.png")
        later.watchlist.refresh()
        named = list(later.alerts.drivers.name(later.watchlist.index, later.watchlist.last_id, claim_of))
        assert [(each.id, each.traced[0].person) for each in named] == [(first.id, "Driver"), (second.id, "Driver")]
        assert list(later.alerts.drivers.name(later.watchlist.index, later.watchlist.last_id, claim_of)) == []

        amend(later.database, later.outbox, second.id, Change(status="false_alert"), "analyst")
        assert load_detail(later.database, retrained, first.id).linked is None


def test_export_of_the_first_release_is_searched_and_names_an_earlier_incident(store, findings):
    alert = store.alerts.save(findings())
    assert import_file(RELEASED_EXPORT, store.watchlist, load_settings()) == (2, 2)
    assert matches(store, findings()) == ["admiral"]
    named = store.alerts.drivers.name(store.watchlist.index, store.watchlist.last_id, lambda _: None)
    assert [(each.id, each.traced[0].person) for each in named] == [(alert.id, "admiral")]
    store.eraser.watched("admiral")
    assert matches(store, findings()) == []


def test_export_holds_the_entries_of_every_installed_tracer(store, watch, findings, retrained, tmp_path):
    import_file(RELEASED_EXPORT, store.watchlist, load_settings())
    store.eraser.watched("admiral")
    watch("Driver", "admiral.png", keep_photo=False)
    assert export_file(file := tmp_path / "list.npz", store.watched, load_settings()) == (2, 0)
    with closing(
        WiredStore(load_settings(data=tmp_path / "other").model_copy(update={"database_url": None}), retrained)
    ) as other:
        assert import_file(file, other.watchlist, load_settings()) == (2, 2)
        assert (matches(other, findings()), other.watchlist.index.people) == (["Driver"], {"Driver", "astronaut"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tracer": "0123"}, "not installed"),
        ({"tracer": ["a", "b", "c"]}, "not a file of"),
        ({"embeddings": np.eye(256)[:1]}, "one name for each"),
        ({"embeddings": np.full((2, 256), np.nan)}, "of length 1"),
    ],
)
def test_bad_export_is_refused_and_leaves_nothing(store, tmp_path, change, message):
    with np.load(RELEASED_EXPORT) as arrays:
        np.savez(tmp_path / "bad.npz", **dict(arrays) | change)
    with pytest.raises(InputError, match=message):
        import_file(tmp_path / "bad.npz", store.watchlist, load_settings())
    assert store.watched.people() == []
