"""Several nodes on one PostgreSQL."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from pydantic import SecretStr
from sqlalchemy import select

from monitor.alerts.detail import load_detail
from monitor.alerts.search import Search, find
from monitor.app import App
from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from monitor.core.streams import StreamSpec
from monitor.core.tasks import in_background, supervise
from monitor.store.database import Database
from monitor.store.moving import move
from monitor.store.postgres import checked_url
from monitor.store.sqlite import lock_folder
from monitor.store.tables import Table
from monitor.store.tokens import Role, Tokens
from tests.monitor.store.test_privacy import change, enrol
from tests.peers import free_ports
from tests.receiver import SECRET, receiving
from tests.serving import UNMASK, eventually, serving
from tests.stores import WiredStore


@pytest.fixture
def nodes(in_postgres, engine, tmp_path):
    """Opens stores that share nothing but the database, all at one moment."""

    def nodes(count, **settings):
        def opened(at):
            return held.enter_context(closing(WiredStore(load_settings(data=tmp_path / str(at), **settings), engine)))

        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(opened, range(count)))

    with ExitStack() as held:
        yield nodes


def rows(database):
    with database.read() as session:
        tables = (each for each in Table.metadata.sorted_tables if each.name != "frames")
        return {each.name: session.execute(select(each).order_by(*each.primary_key)).all() for each in tables}


def test_move_brings_every_row_and_frame_leaves_no_copy_and_uses_no_id_again(
    store, engine, media, findings, postgres, monkeypatch
):
    photo = enrol(store, engine, media / "astronaut.png").photos[0]
    gone = enrol(store, engine, media / "admiral.png", "Gone")
    store.eraser.person("Gone")
    alert = change(store, store.alerts.save(findings(portrait_id=photo.id)), comment="Seen.")
    store.pulls.put(StreamSpec("call", "room"), "rtsp://127.0.0.1/a", "local")
    store.audit.record("someone", "looked")
    token, before = Tokens(store.database, None).generated, rows(store.database)
    monkeypatch.setenv("UNMASK_DATABASE_URL", url := postgres.new_database())
    with lock_folder(store.database.folder), pytest.raises(InputError, match="running service"):
        move(store.database.folder, SecretStr(url))
    detail, copy = load_detail(store.database, engine, alert.id), store.database.folder.with_name("copy")
    store.close()
    shutil.copytree(store.database.folder, copy)
    assert "1 alerts" in subprocess.run([UNMASK, "move"], check=True, capture_output=True, text=True).stdout
    assert {each.name for each in store.database.folder.iterdir() if each.suffix != ".lock"} == {"erasures.jsonl"}
    with pytest.raises(InputError, match="holds a store already"):
        move(copy, SecretStr(url))
    assert (copy / "unmask.db").exists()
    with closing(WiredStore(load_settings(data=store.database.folder / "elsewhere"), engine)) as moved:
        assert rows(moved.database) == before
        assert load_detail(moved.database, engine, alert.id) == detail
        assert Tokens(moved.database, None).holder(token)
        assert enrol(moved, engine, media / "admiral.png", "New").id == gone.id + 1
        assert change(moved, moved.alerts.save(findings()), comment="Next.").id == alert.id + 1


def test_alerts_of_many_nodes_have_a_revision_each_and_are_linked_and_readable_from_all(nodes, engine, findings):
    stores, finding = nodes(3), findings()
    with ThreadPoolExecutor(6) as pool:
        saved = list(pool.map(lambda at: stores[at % 3].alerts.save(replace(finding, call=str(at))), range(12)))
    alerts = find(stores[0].database, Search(changed_after=0))
    assert (len({each.revision for each in alerts}), {each.link for each in alerts}) == (12, {1})
    assert {len(load_detail(each.database, engine, saved[0].id).exhibits) for each in stores} == {len(finding.pictures)}


def test_nodes_that_start_together_show_one_first_token_and_learn_of_each_others(nodes):
    with ThreadPoolExecutor(3) as pool:
        one, other, third = pool.map(lambda store: Tokens(store.database, None), nodes(3))
    assert sum(bool(each.generated) for each in (one, other, third)) == 1
    holder, secret = one.issue("bot", Role.INGEST, "token")
    other.refresh()
    assert other.holder(secret) == holder
    third.revoke(holder.id)
    other.refresh()
    assert other.holder(secret) is None


async def test_each_webhook_is_sent_by_one_node(nodes, findings):
    with receiving() as receiver:
        stores = nodes(3, webhooks=[{"name": "desk", "url": receiver.url, "secret": SECRET}])
        ids = [stores[0].alerts.save(replace(findings(), pictures=[])).id for _ in range(30)]
        async with in_background(supervise(*(job for each in stores for job in each.outbox.jobs))):
            await eventually(lambda: not stores[0].outbox.receivers()[0].waiting)
    assert sorted(each.json["data"]["id"] for each in receiver.received) == ids


async def test_second_service_outside_a_cluster_is_refused(in_postgres, engine, tmp_path):
    async with serving(engine):
        with pytest.raises(InputError, match="another service"):
            App(load_settings(data=tmp_path / "other", port=0), engine)


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("postgres://a@db.example/x", "verify-full"),
        ("postgresql:///x?host=db.example", "verify-full"),
        ("postgresql://a@db.example/x?sslmode=disable", "disable"),
        (" postgresql://localhost/x\n", None),
    ],
)
def test_another_host_needs_a_valid_certificate_unless_the_url_says_otherwise(url, mode):
    assert checked_url(url).query.get("sslmode") == mode


@pytest.mark.parametrize("url", ["mysql://a:hunter2@b/c", "hunter2", "postgresql://a:x@hunter2@b/c", "{closed}"])
def test_unusable_url_is_refused_without_its_password(url, tmp_path):
    with pytest.raises(InputError) as refusal:
        Database(tmp_path, SecretStr(url.format(closed=f"postgresql://a:hunter2@127.0.0.1:{free_ports(1)[0]}/c")))
    assert "hunter2" not in str(refusal.value)
