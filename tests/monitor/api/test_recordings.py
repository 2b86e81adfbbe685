import os
from pathlib import Path

import pytest

from monitor.demo.grid import gallery_view
from monitor.demo.meeting import enroll
from monitor.pipeline.uploads import Uploads
from tests.heads import talking
from tests.media import day_long, film
from tests.serving import eventually, listed, serving


@pytest.fixture(scope="module")
def day(cast, tmp_path_factory):
    return day_long(tmp_path_factory.mktemp("day") / "day.mkv", talking(cast.astronaut, (128, 128))).read_bytes()


async def upload(client, name, content, **query):
    posted = await client.post("/api/recordings", params={"name": name, **query}, content=content)
    return f"/api/recordings/{posted.raise_for_status().json()['id']}"


async def reaches(client, path, *statuses):
    async def reached():
        found = (await client.get(path)).json()
        return found["status"] in statuses and found

    return await eventually(reached, 90)


async def review(client, name, content, **query):
    return await reaches(client, await upload(client, name, content, **query), "done", "failed")


@pytest.mark.usefixtures("either_database")
async def test_upload_is_reviewed_and_not_kept_and_a_playlist_opens_nothing(engine, cast, media):
    video = (media / "swap.mkv").read_bytes()
    async with serving(engine) as (server, client):
        await enroll(client, "A", cast.astronaut.photo)
        done = await review(client, "call.mkv", video, claims="a")
        (alert,) = await listed(client, f"/api/alerts?recording_id={done['id']}")
        assert (done["verdict"], len(done["timeline"]), alert["kind"], alert["claims"]) == ("swap", 6, "swap", "A")
        assert [(each["person"], each["verdict"]) for each in done["faces"]] == [("A", "swap")]
        playlists = (
            f"ffconcat version 1.0\nfile {media}/swap.mkv\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{media}/swap.mkv\n#EXT-X-ENDLIST\n",
        )
        for name, content in (("a.txt", playlists[0]), ("a.m3u8", playlists[1]), ("empty.mp4", b"")):
            failed = await review(client, name, content, claims="a")
            assert (failed["status"], failed["reason"].split(":")[0]) == ("failed", name)
        files = [each for each in server.store.database.folder.rglob("*") if each.is_file()]
        assert not any(video[20_000:20_064] in each.read_bytes() for each in files)
        found = (await client.get("/api/recordings?q=MKV+call")).json()
        assert (found["total"], found["items"][0]["id"]) == (1, done["id"])


async def test_day_long_videos_hold_up_no_other_and_can_be_cancelled(engine, media, day):
    photo = (media / "astronaut.png").read_bytes()
    async with serving(engine) as (_, client):
        paths = [await upload(client, "day.mkv", day)]
        await reaches(client, paths[0], "running")
        assert (await review(client, "a.png", photo))["status"] == "done"
        paths += [await upload(client, "day.mkv", day) for _ in range(4)]

        async def is_taken():
            return (await client.post("/api/recordings?name=a.png", content=photo)).status_code == 202

        assert not await is_taken()
        for path in paths:
            assert [(await client.post(f"{path}/cancel")).status_code for _ in range(2)] == [200, 409]
        await eventually(is_taken)
        ended = (await client.get(paths[0])).json()
    assert (ended["status"], ended["cancelled"], ended["reason"]) == ("failed", True, "admin cancelled the review.")


@pytest.mark.usefixtures("in_postgres")
async def test_review_that_another_node_cancels_stops_and_its_video_is_deleted(engine, day):
    def open_videos():
        return [each for each in Path("/proc/self/fd").iterdir() if f"{folder}/#" in os.path.realpath(each)]

    async with serving(engine) as (server, client):
        folder = server.store.database.folder
        running = await reaches(client, await upload(client, "day.mkv", day), "running")
        assert len(open_videos()) == 1
        other_node = Uploads(server.store.database, engine, server.people, server.writer, 5)
        assert other_node.cancel(running["id"], "a colleague").cancelled
        await eventually(lambda: not open_videos())


async def test_gallery_has_a_result_for_each_face(engine, cast, tmp_path):
    heads = [talking(each, (480, 270)) for each in (cast.astronaut, cast.swap)]
    video = film(tmp_path / "a.mkv", lambda at_s: gallery_view([each(at_s) for each in heads], (960, 540)), seconds=3)
    async with serving(engine) as (_, client):
        done = await review(client, "a.mkv", video.read_bytes(), gallery=True)
    left, right = sorted(done["faces"], key=lambda each: each["box"][0])
    assert (left["verdict"], right["verdict"], done["verdict"]) == ("clear", "swap", "swap")
    assert done["reason"] == "2 faces: 1 face swap, 1 clear."
