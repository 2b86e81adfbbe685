"""The conditions of an approval, and what the store keeps of one."""

import json
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import update

from monitor.alerts.approvals import OPEN_ALERT, AnalystDecision, Approvals, ApprovalSearch, Result
from monitor.alerts.records import Finding, Kind
from monitor.core import receipts
from monitor.core.errors import InputError, NotFoundError
from monitor.core.settings import load_settings
from monitor.core.streams import ConnectionState
from monitor.core.verdicts import Verdict
from monitor.decision.features import Picture
from monitor.pipeline.approver import objections_in_call
from monitor.pipeline.views import ParticipantStatus
from monitor.store.backup import back_up, restore
from monitor.store.database import Database
from monitor.store.moving import copy_store
from monitor.store.pages import Page
from monitor.store.tables import ApprovalRow, now
from tests.monitor.store.test_privacy import change, enrol, frames_kept
from tests.stores import WiredStore

CALLER = SimpleNamespace(id=1, name="bank")


def approvals_of(store):
    return Approvals(store.database, store.outbox, {"swap": "1"}, most_attempts=2)


@pytest.fixture
def approvals(store, engine, media):
    enrol(store, engine, media / "astronaut.png")
    return approvals_of(store)


@pytest.fixture
def passed(cast):
    return lambda **more: Result([], pictures=[Picture(cast.astronaut.head.image, 1, 2.0)], **more)


def ask(approvals, call="call", participant="a", person="A"):
    return approvals.open((call, participant), person, "Invoice 7", CALLER)


def age(store, column, **ago):
    with store.database.write() as session:
        session.execute(update(ApprovalRow).values({column: now() - timedelta(**ago)}))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (("b", "B", "live", "undecided"), None),
        (("b", None, "live", "swap"), "open alert"),
        (("b", "A", "lost", "undecided"), "second claim"),
        (("a", None, "live", "clear"), "second claim"),
        (("b", "B", "stale", "undecided"), "does not answer"),
    ],
)
def test_anyone_else_in_the_call_can_stand_in_the_way(other, cause):
    everyone = ("a", "A", "live", "verified"), other
    statuses = [ParticipantStatus("call", a, b, ConnectionState(c), Verdict(d)) for a, b, c, d in everyone]
    assert [cause in each for each in objections_in_call(statuses, "a", "A")] == ([True] if cause else [])


def test_only_an_open_alert_of_that_call_declines_a_pass(store, approvals, passed):
    store.alerts.save(Finding("other call", "b", None, Kind.SWAP, ""))
    store.alerts.save(Finding("call", "b", "B", Kind.UNVERIFIED, ""))
    pending, alert = ask(approvals), store.alerts.save(Finding("call", "b", None, Kind.SWAP, ""))
    assert approvals.finish(pending.id, passed()).reasons == [OPEN_ALERT]
    change(store, alert, status="false_alert")
    assert approvals.finish(pending.id, passed()).status == "declined"
    assert approvals.finish(ask(approvals).id, passed()).status == "approved"


@pytest.mark.parametrize("second", [{"person": "B"}, {"call": "other"}], ids=["participant", "person"])
def test_two_at_once_are_both_declined(approvals, passed, second):
    both = ask(approvals), ask(approvals, **second)
    assert [approvals.finish(each.id, passed()).status for each in both] == ["declined"] * 2


def test_late_result_approves_nothing_and_a_forgotten_approval_expires(store, approvals, passed):
    pending = ask(approvals)
    assert approvals.finish(pending.id, passed(checked_at=now() - timedelta(seconds=3))).status == "pending"
    age(store, "expires_at", seconds=1)
    assert approvals.finish(pending.id, passed()).status == "expired"
    pending = ask(approvals)
    age(store, "expires_at", seconds=1)
    approvals_of(store).expire()
    assert approvals.get(pending.id).status == "expired"


def test_attempts_are_limited_for_the_participant_and_the_person_across_restarts(store, approvals):
    approvals.finish(ask(approvals).id, Result(["Not there."], was_prompted=False))
    for _ in range(2):
        assert approvals.finish(ask(approvals).id, Result(["Too slow."])).reasons == ["Too slow."]
    again = approvals_of(store)
    assert all("too many" in each.reasons[0] for each in (ask(again, person="B"), ask(again, call="other")))
    assert ask(again, participant="b", person="B").status == "pending"
    age(store, "created_at", minutes=61)
    assert ask(again).status == "pending"


@pytest.mark.parametrize("has_passed", [False, True])
@pytest.mark.parametrize("decided", ["approved", "declined"])
def test_analyst_can_take_an_approval_back_but_not_give_one_in_the_services_name(
    approvals, passed, has_passed, decided
):
    approval, decision = ask(approvals), AnalystDecision(decided, "I called her.", "Kim", now())
    if has_passed:
        approvals.finish(approval.id, passed())
    approvals.decide(approval.id, decision)
    final = approvals.finish(approval.id, passed())
    assert (final.status, final.decision) == (decided if has_passed else "declined", decision)
    signed = receipts.check(final.receipt, approvals.public_key)
    assert (signed["status"], signed["decision"]["by"]) == (final.status, "Kim")
    with pytest.raises(InputError, match="already"):
        approvals.decide(approval.id, decision)


def test_receipt_that_was_changed_or_signed_by_another_key_is_refused(approvals):
    receipt = approvals.finish(ask(approvals).id, Result(["Too slow."])).receipt
    forged = receipts.sign(
        receipts.check(receipt, approvals.public_key) | {"status": "approved"}, Ed25519PrivateKey.generate()
    )
    spliced = f"{forged.rpartition('.')[0]}.{receipt.rpartition('.')[2]}"
    for each in (forged, spliced, receipt[:-4], receipt.rpartition(".")[0] + ".", "", "é.é.é", json.dumps({})):
        with pytest.raises(InputError, match="not valid"):
            receipts.check(each, approvals.public_key)
    with pytest.raises(InputError, match="PEM"):
        receipts.check(receipt, b"hello")


def test_token_sees_only_its_own(approvals):
    own = ask(approvals)
    for words, token_id, found in (("", 1, [own]), ("", 2, []), (own.person.upper(), 1, [own]), ("another", 1, [])):
        assert approvals.page(ApprovalSearch(q=words), token_id) == Page(found, len(found))
    with pytest.raises(NotFoundError):
        approvals.get(own.id, 2)


def test_frames_expire_and_are_erased_with_the_person(either_database, store, approvals, passed):
    first = approvals.finish(ask(approvals).id, passed())
    store.expire()
    assert len(approvals.frames(first.id)) == frames_kept(store) == 1
    age(store, "finished_at", days=31)
    store.expire()
    assert (approvals.get(first.id).frames, frames_kept(store)) == ([], 0)
    approvals.finish(ask(approvals).id, passed())
    pending = ask(approvals)
    store.eraser.person("a")
    assert (approvals.finish(pending.id, passed()).status, frames_kept(store)) == ("declined", 0)


def test_frames_and_key_survive_a_move_and_a_backup_but_not_a_later_erasure(store, approvals, passed, engine, tmp_path):
    approval = approvals.finish(ask(approvals).id, passed())
    frames, folder = approvals.frames(approval.id), store.database.folder
    with closing(Database(tmp_path / "moved")) as target:
        copy_store(store.database, target)
    back_up(folder, tmp_path / "backup.zip")
    store.eraser.person("A")
    restore(tmp_path / "backup.zip", tmp_path / "restored", None, replace=False, forgo_erasures=True)
    restore(tmp_path / "backup.zip", tmp_path / "erased", folder / "erasures.jsonl", replace=False)
    for name, kept in (("moved", frames), ("restored", frames), ("erased", [])):
        with closing(WiredStore(load_settings(data=tmp_path / name), engine)) as other:
            own = approvals_of(other)
            assert (own.frames(approval.id), frames_kept(other)) == (kept, len(kept))
            assert own.public_key == approvals.public_key
