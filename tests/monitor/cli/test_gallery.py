import json
import subprocess

import numpy as np
import pytest

from models.animation import FacePhoto
from models.video import write_video
from monitor.demo.grid import gallery_view
from monitor.demo.heads import talking_head
from monitor.pipeline.references import read_portrait
from monitor.sources.photos import read_photo
from tests.serving import UNMASK


def replay(*flags):
    done = subprocess.run([UNMASK, "replay", *map(str, flags), "--json"], capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr


@pytest.fixture(scope="module")
def meeting(engine, cast, test_data, tmp_path_factory):
    """25 faces, the last a swap. They are shuffled after 3 s, and after 5 s one of them fills the picture."""
    photos = sorted((test_data / "london/smiling_front").glob("*.jpg"))[:24]
    images = [read_photo(each, "") for each in photos]
    actors = [FacePhoto(each, engine.detector.detect(each, min_face_px=100)[0].points) for each in images] + [cast.swap]
    heads = [talking_head(actor, (480, 270), seed) for seed, actor in enumerate(actors)]
    layouts = [range(25)] * 15 + [np.random.default_rng(0).permutation(25)] * 10 + [[3]] * 5
    file = tmp_path_factory.mktemp("gallery") / "meeting.mkv"
    views = (gallery_view([heads[each].frame(count / 5) for each in order]) for count, order in enumerate(layouts))
    write_video(file, views, per_second=5, bit_rate=5_000_000)
    return file, [test_data / "london/neutral_front" / each.name for each in photos]


def test_recorded_gallery_recognises_the_enrolled_and_follows_them_through_new_layouts(meeting, store, engine, media):
    clip, references = meeting
    for photo in references[:12]:
        store.enroller.enroll(photo.stem, [read_portrait(photo, engine)], watchlist=False)
    status, report = replay(clip, "--gallery", "--reference", media / "astronaut.png")
    named = {face["person"]: face for face in report["faces"] if face["person"]}
    (swap,) = (face for face in report["faces"] if face["alerts"])
    assert (status, len(report["faces"]), swap["verdict"], swap["person"] in (None, "astronaut")) == (
        1,
        25,
        "swap",
        True,
    )
    assert (len(swap["alerts"]), len(named.keys() - {"astronaut"}) >= 10) == (1, True)
    places = np.argsort(np.random.default_rng(0).permutation(25))
    assert (int(5 * swap["box"][3]), int(5 * swap["box"][2])) == divmod(places[24], 5)
    for at, photo in enumerate(references[:12]):
        if (face := named.get(photo.stem)) and at != 3:
            assert (int(5 * face["box"][3]), int(5 * face["box"][2])) == divmod(places[at], 5)


def test_face_of_a_recording_can_be_given_a_claim(media):
    flags = media / "admiral.mkv", "--gallery", "--reference", media / "astronaut.png"
    (_, unclaimed), (status, claimed) = replay(*flags), replay(*flags, "--claim", "1=Astronaut")
    assert (unclaimed["faces"][0]["person"], status, claimed["verdict"]) == (None, 1, "impostor")
    for claim, cause in (("7=astronaut", "no face 7"), ("astronaut", "as in 3=Ana"), ("1=B", "nobody is enrolled")):
        status, message = replay(*flags, "--claim", claim)
        assert (status, cause in message) == (2, True)
