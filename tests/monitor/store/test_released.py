"""What a release has stored opens, whole, in every later one."""

import base64
import hashlib
import tarfile

import pytest

from tests.monitor.cli.test_cli import unmask
from tests.serving import eventually, listed, serving

FRAME_SHA256 = "9025e96e0856ef0999de13a2770af0bffd4efb48f41934ca3c37e496afe88ef9"


async def reviewed(client, photo, claims):
    """The alerts of an uploaded photo."""
    posted = await client.post(
        "/api/recordings", params={"name": "a.jpg", "claims": claims}, content=photo.read_bytes()
    )

    async def has_ended():
        return (await client.get(f"/api/recordings/{posted.json()['id']}")).json()["status"] in ("done", "failed")

    await eventually(has_ended, 120)
    review = (await client.get(f"/api/recordings/{posted.json()['id']}")).json()
    assert review["status"] == "done"
    return review, await listed(client, f"/api/alerts?recording_id={review['id']}")


@pytest.mark.parametrize("is_restored", [False, True], ids=["as stored", "backed up and restored"])
async def test_store_of_schema_0003_opens_whole(test_data, engine, tmp_path, is_restored):
    with tarfile.open(test_data / "stores/0003.tar.gz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    data, london = tmp_path / "released/data", test_data / "london"
    if is_restored:
        unmask("backup", tmp_path / "backup.zip", "--data", data).check_returncode()
        data = tmp_path / "restored"
        unmask("restore", tmp_path / "backup.zip", "--no-erasures", "--data", data).check_returncode()

    async with serving(engine, data=data) as (_, client):
        people = await listed(client, "/api/people")
        assert {each["name"]: each["references"] for each in people} == {"Zoë Sample": 2, "Second Sample": 1}
        photos = [f"/api/people/{person['id']}/photos/{each['id']}" for person in people for each in person["photos"]]
        assert [(await client.get(each)).content[:4] for each in photos] == [b"\x89PNG"] * 3
        assert await listed(client, "/api/watchlist") == [
            {"name": "With Photo", "entries": 1, "photos": 1, "enrolled": False, "photo_entry": 1},
            {"name": "Without Photo", "entries": 1, "photos": 0, "enrolled": False, "photo_entry": None},
        ]
        assert ("viewer", "viewer") in [(each["name"], each["role"]) for each in await listed(client, "/api/tokens")]
        entries = {each["id"]: each["action"] for each in await listed(client, "/api/audit")}
        assert (entries[1], entries[6], set(range(1, 11)) <= entries.keys()) == ("enroll", "PATCH /api/alerts/1", True)
        (recording,) = await listed(client, "/api/recordings")
        assert (recording["name"], recording["verdict"]) == ("sample.jpg", "impostor")

        incident = (await client.get("/api/alerts/1")).json()
        alert, (reference, frame) = incident["alert"], incident["exhibits"]
        assert (alert["kind"], alert["status"], alert["legal_hold"]) == ("impostor", "confirmed", True)
        assert (alert["claims"], alert["traced"][0]["person"]) == ("Zoë Sample", "Without Photo")
        assert [each["text"] for each in incident["notes"]] == ["confirmed", "", "Kept across releases."]
        assert (reference["at_s"], incident["damaged_frames"], len(incident["timeline"])) == (None, 0, 1)
        assert hashlib.sha256(base64.b64decode(frame["image"].partition(",")[2])).hexdigest() == FRAME_SHA256
        assert alert["thumbnail"] and incident["checks"]
        assert "Kept across releases." in (await client.get("/api/alerts/1/report")).text

        # The London set's 004 is enrolled, and 005 and 008 are on the watchlist.
        review, alerts = await reviewed(client, london / "smiling_front/004.jpg", "Second Sample")
        assert (review["verdict"] in ("verified", "matched"), alerts) == (True, [])
        for person, name in (("005", "With Photo"), ("008", "Without Photo")):
            _, (alert,) = await reviewed(client, london / f"smiling_front/{person}.jpg", "Zoë Sample")
            assert [lead["person"] for lead in alert["traced"] if lead["match"]] == [name]
