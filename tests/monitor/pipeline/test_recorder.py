import pytest
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from monitor.core.streams import ConnectionState
from monitor.core.verdicts import Verdict
from monitor.pipeline.recorder import Recorder
from monitor.pipeline.views import ParticipantView
from monitor.store.tables import SpanRow
from tests.monitor.test_store_faults import without_folder


def test_history_keeps_only_its_newest_stretches_while_the_store_is_away(store, monkeypatch, caplog):
    monkeypatch.setattr("monitor.pipeline.recorder._MOST_UNSAVED", 10)
    recorder = Recorder(store.history, "models")
    with without_folder():
        for number in range(100, 150):
            recorder.observe([("call", ParticipantView(str(number), None, ConnectionState.LIVE, Verdict.CLEAR, ""))])
            with pytest.raises(OperationalError):
                recorder.save()
    recorder.save()
    with store.database.read() as session:
        assert session.execute(select(func.count(), func.min(SpanRow.participant))).one() == (11, "139")
    assert "lacks 39 stretches" in caplog.text
