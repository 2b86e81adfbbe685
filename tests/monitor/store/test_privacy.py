import zipfile
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from monitor.alerts.detail import load_detail
from monitor.alerts.triage import Change, amend
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.pipeline.references import read_portrait
from monitor.store.backup import back_up, restore
from monitor.store.sqlite import lock_folder
from monitor.store.tables import AlertRow, EmbeddingRow, FrameRow, LikenessRow, PortraitRow, WatchedRow, now
from monitor.store.tokens import Role, Tokens
from tests.stores import WiredStore


def pieces(store, *columns):
    """Short runs from all through each blob, since SQLite splits a long one over pages."""
    with store.database.read() as session:
        blobs = [blob for column in columns for blob in session.scalars(select(column)) if blob]
    return {blob[at : at + 32] for blob in blobs for at in range(len(blob) // 2, len(blob) - 32, len(blob) // 7)}


def left_in(folder, wanted):
    files = [each.read_bytes() for each in folder.rglob("*") if each.is_file()]
    return {piece for piece in wanted if any(piece in content for content in files)}


def frames_kept(store):
    with store.database.read() as session:
        return len([*store.database.folder.glob("evidence/*"), *session.scalars(select(FrameRow.file))])


def enrol(store, engine, file, name="A"):
    return store.enroller.enroll(name, [read_portrait(file, engine)], watchlist=True)


def change(store, alert, **fields):
    return amend(store.database, store.outbox, alert.id, Change(**fields), "analyst")


def test_erasing_a_person_leaves_nothing_of_their_face_in_the_data_folder(store, engine, media, findings):
    person, folder = enrol(store, engine, media / "astronaut.png"), store.database.folder
    alert = store.alerts.save(findings(portrait_id=person.photos[0].id))
    change(store, alert, status="false_alert")
    store.watchlist.refresh()
    columns = (
        PortraitRow.head_png,
        EmbeddingRow.identity,
        EmbeddingRow.driver,
        EmbeddingRow.morph,
        WatchedRow.embedding,
    )
    theirs = pieces(store, *columns, LikenessRow.thumbnail_jpeg, LikenessRow.driver, LikenessRow.identity)
    theirs |= {each.read_bytes()[5000:5032] for each in folder.glob("evidence/*")}
    assert len(left_in(folder, theirs)) > 0.9 * len(theirs) > 20
    assert store.eraser.person("a").incidents_kept == 0
    store.watchlist.refresh()
    assert (left_in(folder, theirs), len(store.watchlist.index), store.enroller.directory().claims) == (set(), 0, {})
    assert load_detail(store.database, engine, alert.id).exhibits == []


def test_evidence_expires_only_once_closed_and_not_held_even_by_erasure(
    either_database, store, engine, media, findings
):
    enrol(store, engine, media / "astronaut.png")
    states = [
        {},
        {"status": "confirmed"},
        {"status": "closed", "legal_hold": True},
        {"status": "closed"},
        {"status": "false_alert"},
    ]
    alerts = [change(store, store.alerts.save(findings()), **each) for each in states]
    assert all(each.stat().st_mode & 0o077 == 0 for each in store.database.folder.rglob("*"))

    def kept_after(days):
        with store.database.write() as session:
            closed = update(AlertRow).where(AlertRow.closed_at.is_not(None))
            session.execute(closed.values(closed_at=now() - timedelta(days=days)))
        store.expire()
        return [len(load_detail(store.database, engine, each.id).exhibits) for each in alerts]

    frames = len(findings().pictures)
    assert frames > 1 and (kept_after(29), kept_after(31)) == ([frames] * 5, [frames] * 3 + [0, 0])
    assert (store.eraser.person("A").incidents_kept, frames_kept(store)) == (3, 3 * frames)
    with pytest.raises(InputError, match="cannot be closed"):
        change(store, alerts[1], status="closed")


def test_morphed_reference_stays_as_evidence_when_it_is_no_longer_enrolled(
    either_database, store, engine, media, findings
):
    photo = enrol(store, engine, media / "morph.png").photos[0]
    alert = store.alerts.save(findings("astronaut.mkv", "morph.png", portrait_id=photo.id))
    before = load_detail(store.database, engine, alert.id).exhibits
    assert store.eraser.person("A").incidents_kept == 1
    assert load_detail(store.database, engine, alert.id).exhibits == before and before[0].at_s is None


def test_altered_frame_is_reported_and_not_shown(store, engine, findings):
    alert = store.alerts.save(findings())
    next(store.database.folder.glob("evidence/*")).write_bytes(b"other")
    found = load_detail(store.database, engine, alert.id)
    assert (len(found.exhibits), found.damaged_frames) == (len(findings().pictures) - 1, 1)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_restore_brings_all_back_but_what_was_erased_or_revoked_since(
    either_database, store, engine, media, findings, tmp_path, elsewhere
):
    folder, file = store.database.folder, tmp_path / "backup.zip"
    enrol(store, engine, media / "astronaut.png", "Gone")
    erased, tokens = pieces(store, PortraitRow.head_png, EmbeddingRow.identity), Tokens(store.database, "first")
    enrol(store, engine, media / "admiral.png", "Back")
    store.eraser.person("Back")
    enrol(store, engine, media / "admiral.png", "Back")
    (holder, secret), alert = tokens.issue("leaver", Role.ANALYST, "token"), store.alerts.save(findings())
    before = load_detail(store.database, engine, alert.id)
    back_up(folder, file, load_settings().database_url)
    store.eraser.person("gone")
    tokens.revoke(holder.id)
    store.alerts.save(findings())
    store.close()

    target = tmp_path / "new" if elsewhere else folder
    assert restore(file, target, folder / "erasures.jsonl" if elsewhere else None, replace=not elsewhere) == 2
    with closing(WiredStore(load_settings().apart(target, ""), engine)) as restored:
        assert [
            [each.name for each in group] for group in (restored.enroller.everyone(), restored.watched.people())
        ] == [["Back"]] * 2
        assert [bool(Tokens(restored.database, None).holder(each)) for each in ("first", secret)] == [True, False]
        assert load_detail(restored.database, engine, alert.id) == before
    assert (left_in(target, erased), len(list(target.glob("evidence/*")))) == (set(), len(findings().pictures))
    assert all(each.stat().st_mode & 0o077 == 0 for each in (file, *target.rglob("*")))


def test_refused_restore_loses_nothing(store, engine, media, tmp_path):
    folder, good, cut = store.database.folder, tmp_path / "good.zip", tmp_path / "cut.zip"
    back_up(folder, good)
    enrol(store, engine, media / "astronaut.png")
    cut.write_bytes(good.read_bytes()[:5000])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("unmask.db", "my notes " * 100)
    for file, replace, cause in (
        (good, False, "--replace"),
        (cut, True, "not a whole"),
        (tmp_path / "other.zip", True, "not a database"),
    ):
        with pytest.raises(InputError, match=cause):
            restore(file, folder, None, replace=replace)
    with pytest.raises(InputError, match="--erasures"):
        restore(good, tmp_path / "new", None, replace=False)
    with lock_folder(folder), pytest.raises(InputError, match="running service"):
        restore(good, folder, None, replace=True)
    with pytest.raises(InputError, match="File exists"):
        back_up(folder, good)
    assert (len(store.enroller.everyone()), zipfile.is_zipfile(good)) == (1, True)
