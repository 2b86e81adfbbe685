import json
import shutil
from contextlib import closing
from dataclasses import replace

import onnx
import pytest
from sqlalchemy import select

from models.catalogue import SHIPPED_WEIGHTS, model_id
from monitor.alerts.detail import load_detail
from monitor.alerts.triage import Change, amend
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.inference.engine import Engine
from monitor.pipeline.references import read_watched
from monitor.pipeline.watchlist import entry_of
from monitor.store.tables import WatchedRow
from monitor.store.watched import Entry
from tests.stores import WiredStore

pytestmark = pytest.mark.usefixtures("either_database")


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
    graph = onnx.load(folder / "tracer.onnx")
    graph.doc_string = "retrained"
    onnx.save(graph, folder / "tracer.onnx")
    calibration = json.loads((folder / "forgery-calibration.json").read_text())
    calibration["models"]["tracer"] = model_id(folder / "tracer.onnx")
    (folder / "forgery-calibration.json").write_text(json.dumps(calibration))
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
        later.alerts.drivers.load(claim_of := later.enroller.directory().claim)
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
