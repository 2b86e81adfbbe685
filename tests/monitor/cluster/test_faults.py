import json
import time
from functools import partial

import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from monitor.demo.meeting import api_client
from monitor.demo.publisher import publishing
from tests.monitor.api.test_links import customer_link
from tests.monitor.cluster.conftest import FAR, actors, ip, items, until, views
from tests.serving import TOKEN, camera, eventually
from tests.web.conftest import browser  # noqa: F401

pytestmark = pytest.mark.cluster


def status(api, call):
    listed = items(api, f"/api/calls?call={call}")
    return {each["participant"]: (each["link"], each["verdict"]) for one in listed for each in one["participants"]}


def is_watched(api, call):
    return status(api, call) == {"Genuine": ("live", "verified"), "Impostor": ("live", "impostor")}


def is_verified(api, call):
    asked = {"call": call, "participant": "Genuine", "person": "astronaut"}
    answer = api.get("/api/verification", params=asked)
    return answer.status_code == 200 and answer.json()["verdict"] == "verified"


def metric(api, name):
    return sum(float(line.split()[-1]) for line in api.get("/metrics").text.splitlines() if line.startswith(name))


def begin(cluster, call):
    """A genuine caller and an impostor on the far node. Returns the impostor's alert."""
    with cluster.only_far_takes_streams():
        cluster.pull(call, "Genuine", "astronaut")
        cluster.pull(call, "Impostor", "admiral")
    until(lambda: is_watched(cluster.other_api, call))
    until(lambda: metric(cluster.api, 'unmask_participants{verdict="impostor"}') == 1)
    return until(lambda: items(cluster.api, f"/api/alerts?call={call}"))[0]


def assert_alerted_once(cluster, call, alert):
    def messages():
        return [each.json for each in cluster.receiver.taken if each.json["data"]["call"] == call]

    until(messages)
    assert [each["id"] for each in items(cluster.other_api, f"/api/alerts?call={call}")] == [alert["id"]]
    assert [each["type"] for each in messages()] == ["alert.created"]
    incident = cluster.other_api.get(f"/api/alerts/{alert['id']}").json()
    assert (len(incident["exhibits"]) > 1, incident["damaged_frames"]) == (True, 0)


def assert_fails_over(cluster, call, fault):
    alert = begin(cluster, call)
    fault()
    start_s = time.monotonic()
    stale = {"Genuine": ("stale", "undecided"), "Impostor": ("stale", "impostor")}
    first = status(cluster.api, call), is_verified(cluster.other_api, call)
    assert first == (stale, False)
    until(lambda: [link for link, _ in status(cluster.api, call).values()] == ["live"] * 2)
    print(f"{call}: resumed after {time.monotonic() - start_s:.1f} s")
    until(lambda: is_watched(cluster.api, call) and is_verified(cluster.other_api, call))
    assert_alerted_once(cluster, call, alert)


def test_streams_are_spread_and_any_api_node_shows_them_and_their_alerts(cluster):
    url, headers = f"ws://{cluster.other_api.base_url.netloc.decode()}/api/events", {"Authorization": f"Bearer {TOKEN}"}
    with connect(url, additional_headers=headers, proxy=None) as events:
        pulls = [cluster.pull("spread", "Genuine", "astronaut"), cluster.pull("spread", "Impostor", "admiral")]
        assert {each["worker"] for each in pulls} == set(cluster.workers().values())
        alert = next(event["alert"] for event in map(json.loads, events) if event["type"] == "alert")
    until(lambda: is_watched(cluster.other_api, "spread"))
    assert_alerted_once(cluster, "spread", alert)
    assert all(f'"analysed",worker="{each["worker"]}"' in cluster.api.get("/metrics").text for each in pulls)
    cluster.drain(pulls[0]["worker"])
    until(lambda: {each["worker"] for each in items(cluster.api, "/api/pulls")} == {pulls[1]["worker"]})
    assert cluster.pull("spread", "Third", None)["worker"] == pulls[1]["worker"]
    cluster.drain(pulls[0]["worker"], False)


def test_erasure_enrolment_and_tokens_reach_every_node(cluster, media):
    person = cluster.enrol("Leaver", media / "astronaut.png")
    with cluster.only_far_takes_streams():
        cluster.pull("erasure", "Leaver", "Leaver")
    until(lambda: views(cluster.other_api).get("Leaver", {}).get("verdict") == "verified")
    cluster.other_api.delete(f"/api/people/{person}").raise_for_status()
    until(lambda: "no longer enrolled" in views(cluster.api)["Leaver"]["reason"])
    cluster.enrol("Leaver", media / "astronaut.png")
    until(lambda: "no longer enrolled" not in views(cluster.api)["Leaver"]["reason"])

    issued = cluster.api.post("/api/tokens", json={"name": "new", "role": "viewer"}).json()
    headers = {"Authorization": f"Bearer {issued['token']}"}
    assert cluster.other_api.get("/api/me", headers=headers).status_code == 200
    cluster.api.delete(f"/api/tokens/{issued['id']}")
    until(lambda: cluster.other_api.get("/api/me", headers=headers).status_code == 401)


async def is_refused(client):
    return (await client.get("/api/me")).status_code == 401


async def test_link_ends_on_its_worker_when_another_node_revokes_its_maker_or_erases_its_customer(cluster, cast, media):
    maker = cluster.api.post("/api/tokens", json={"name": "maker", "role": "analyst"}).json()
    ends = {
        "7001": lambda: cluster.other_api.delete(f"/api/tokens/{maker['id']}"),
        "7002": lambda: cluster.other_api.post("/api/people/erasure", json={"name": "Customer 7002"}),
    }
    cluster.drain(far := cluster.workers()[FAR])
    for (number, end), token in zip(ends.items(), (maker["token"], TOKEN), strict=True):
        async with api_client(str(cluster.api.base_url), token) as analyst:
            link = (await customer_link(analyst, media / "astronaut.png", number, "links", number)).json()
        async with (
            api_client(str(cluster.api.base_url), link["token"]) as guest,
            publishing(guest, camera(cast.astronaut, 2), "links", number),
        ):
            await eventually(lambda: status(cluster.api, "links") and status(cluster.other_api, "links"))
            end().raise_for_status()
            await eventually(lambda: not status(cluster.api, "links"))
            await eventually(partial(is_refused, guest))  # a worker may hear of it before this API node does
    cluster.drain(far, False)
    until(
        lambda: not any("Customer 7002" in each["detail"] for each in items(cluster.api, "/api/audit?q=customerlinks"))
    )


def test_upload_is_followed_from_another_node(cluster, long_clip):
    review, seen = cluster.api.post("/api/recordings?name=a.mkv", content=long_clip.read_bytes()).json(), set()
    until(lambda: seen.add(cluster.other_api.get(f"/api/recordings/{review['id']}").json()["status"]) or "done" in seen)
    assert "failed" not in seen and len(seen) > 1


def test_workers_send_their_faces_to_the_replica_and_read_them_alone_without_it(cluster):
    begin(cluster, "replica")
    until(lambda: metric(cluster.api, "unmask_replica_faces_total") > 10)
    until(lambda: is_watched(cluster.api, "replica"))
    (replica,) = actors(cluster.far, "ReplicaActor")
    replica.suspend()
    try:
        analysed = metric(cluster.api, 'unmask_frames_total{outcome="analysed"')
        until(lambda: metric(cluster.api, 'unmask_frames_total{outcome="analysed"') > analysed + 10)
        until(lambda: is_watched(cluster.api, "replica"))
    finally:
        replica.resume()


def test_killed_worker(cluster):
    assert_fails_over(cluster, "worker", lambda: actors(cluster.far, "WorkerActor")[0].kill())


def test_page_with_an_expired_link_connects_again_when_its_worker_is_killed(cluster, browser):  # noqa: F811
    wanted = {"call": "page", "participant": "Guest", "claims": "astronaut", "minutes": 0.15}
    page, far = browser.new_page(), cluster.workers()[FAR]
    cluster.drain(far)
    url, expires_s = cluster.api.post("/api/links", json=wanted).json()["url"], time.monotonic() + 9
    page.goto(url)
    page.get_by_role("button").first.click()
    until(lambda: status(cluster.api, "page") == {"Guest": ("live", "verified")})
    cluster.drain(far, False)
    page.wait_for_timeout(1000 * max(expires_s - time.monotonic(), 0))
    dashboard = browser.new_page()
    dashboard.goto(f"{cluster.other_api.base_url}/#token={TOKEN}")
    card = dashboard.locator("#participants article", has_text="Guest")
    expect(card).to_contain_text("Verified")
    actors(cluster.near, "WorkerActor")[0].kill()
    expect(card).to_contain_text("does not answer")
    expect(card).not_to_contain_text("Verified")
    expect(card).to_contain_text("Verified")


def test_restarted_database_verifies_nobody_meanwhile_and_then_stores_what_happened(cluster):
    def sent():
        return [each.json["type"] for each in cluster.receiver.taken if each.json["data"]["call"] == "database"]

    alert, before = begin(cluster, "database"), actors(cluster.far, "WorkerActor")
    until(lambda: sent() and not items(cluster.api, "/api/webhooks/deliveries"))
    with cluster.only_far_takes_streams():
        cluster.pull("database", "Late", "admiral", "late")
    until(lambda: "Late" in status(cluster.api, "database"))
    cluster.postgres.crash()
    try:
        assert not is_verified(cluster.other_api, "database")
        assert cluster.api.put("/api/calls/database/Genuine/claim", json={"claims": "admiral"}).status_code == 503
        until(lambda: status(cluster.api, "database")["Genuine"] == ("live", "undecided"))
        with cluster.playing("late"):
            until(lambda: "cannot be reached. 1 alert is not stored yet." in cluster.other_api.get("/readyz").text)
            until(lambda: "alert.unstored" in sent())
            until(lambda: "It cannot reach the store." in cluster.api.get("/api/workers").text)
    finally:
        cluster.postgres.start()
    until(lambda: len(sent()) >= 3 and all(each.get("/readyz").is_success for each in (cluster.api, cluster.other_api)))
    stored = items(cluster.api, "/api/alerts?call=database&kind=impostor")
    assert ([each["participant"] for each in stored], stored[1]["id"]) == (["Late", "Impostor"], alert["id"])
    assert views(cluster.api)["Genuine"]["claims"] == "astronaut"
    assert actors(cluster.far, "WorkerActor") == before


def test_killed_node(cluster):
    try:
        assert_fails_over(cluster, "node", cluster.kill_far_node)
    finally:
        cluster.start_far_node()


def test_node_that_is_cut_off(cluster):
    def far_has_let_go():
        workers = items(cluster.api, "/api/workers")
        return any(each["address"] == FAR and each["answers"] and not each["streams"] for each in workers)

    try:
        assert_fails_over(cluster, "cut", lambda: ip("link set far down", *cluster.there))
    finally:
        ip("link set far up", *cluster.there)
    if until(lambda: cluster.far.poll() or far_has_let_go()) is not True:
        cluster.start_far_node()  # Ray had given it up, and ended it
    until(lambda: is_watched(cluster.api, "cut"))
    assert len(items(cluster.api, "/api/alerts?call=cut")) == 1


def test_api_node_with_new_settings_replaces_the_workers_which_outlive_it(cluster):
    def settled():
        """An older API node may start a worker first, which is then replaced again."""
        seen = actors(cluster.near, "WorkerActor")
        for _ in range(2):  # at first the API nodes may still list the old workers
            cluster.workers()
            time.sleep(4)
        return seen == actors(cluster.near, "WorkerActor") and seen

    before = actors(cluster.near, "WorkerActor")
    with cluster.api_node("third", UNMASK_FALSE_ALERT_RATE="0.005"):
        until(lambda: not before[0].is_running())
        after = until(settled, 120)
    begin(cluster, "later")
    assert actors(cluster.near, "WorkerActor") == after
