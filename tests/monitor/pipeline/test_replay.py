"""Recordings that change part of the way through, joined from real clips."""

import itertools

import cv2
import numpy as np
import pytest

from models.animation import Puppet
from models.video import write_video
from monitor.pipeline.following import follow
from monitor.pipeline.replay import Replayer
from monitor.sources.recordings import Recording
from tests.heads import masked, talking
from tests.media import film

RATE = 5


@pytest.fixture
def calls(test_data):
    return test_data / "calls"


@pytest.fixture
def joined(calls, tmp_path):
    def frames(part, seconds):
        """It holds each frame, and so slows a clip, to last `seconds`."""
        images = [each.image for each in Recording(calls / f"clips/{part}.mp4").frames(30)] if part else []
        images = [cv2.resize(each, (320, 320)) for each in images] or [np.zeros((320, 320, 3), np.uint8)]
        return (images[at * len(images) // (RATE * seconds)] for at in range(RATE * seconds))

    def join(*parts):
        file = tmp_path / "joined.mkv"
        write_video(file, itertools.chain(*itertools.starmap(frames, parts)), per_second=RATE, bit_rate=600_000)
        return file

    return join


def replay(engine, clip, *references):
    return Replayer(engine, frames_per_second=RATE, workers=1).replay("", clip, references)


def shown(report):
    return [stretch.verdict for face in sorted(report.faces, key=lambda each: each.track) for stretch in face.stretches]


def test_impostor_who_switches_a_swap_on_is_never_verified(engine, joined, calls):
    report = replay(engine, joined(("mrgg0-0-real", 4), ("mrgg0-0-hq-msjs1", 20)), calls / "people/msjs1.jpg")
    assert report.verdict.alerts and not any(each.passes for each in shown(report))


def test_recording_whose_second_half_is_a_swap_is_not_verified(engine, joined, calls):
    report = replay(engine, joined(("ff253-real", 5), ("ff183-faceshifter-ff253", 5)), calls / "people/ff253.jpg")
    assert "verified" in shown(report) and not report.verdict.passes


def test_face_followed_by_a_minute_of_black_is_not_verified_though_its_stretch_was(engine, joined, calls):
    report = replay(engine, joined(("ff253-real", 3), (None, 60)), calls / "people/ff253.jpg")
    (face,) = report.faces
    assert (report.verdict, face.verdict, "verified" in shown(report)) == ("undecided", "undecided", True)
    assert face.stretches[0].from_s == 0 and face.stretches[-1].to_s < 6
    assert all(one.to_s == other.from_s for one, other in itertools.pairwise(face.stretches))


def test_evidence_of_a_swap_that_begins_mid_call_shows_the_swap(engine, joined, calls):
    swap = next(each.stem for each in sorted((calls / "clips").glob("*-deepfakes-*")))
    clip = joined((f"{swap.partition('-')[0]}-real", 12), (swap, 4))
    (face,) = follow(Recording(clip), None, engine, RATE).alerting
    assert 12 <= min(each.at_s for each in face.incident.pictures) <= face.incident.at_s <= 15


def test_photo_that_follows_its_owner_without_a_visible_cut_ends_unverified(engine, calls, tmp_path):
    live = [each.image for each in Recording(calls / "clips/fadg0-0-real.mp4").frames(RATE)][: 4 * RATE]
    points = engine.detector.detect(live[-1], min_face_px=60)[0].points
    photo = Puppet(live[-1], points, live[-1].shape[1::-1])
    frames = [*live, *(photo.frame(count / RATE) for count in range(12 * RATE))]
    write_video(tmp_path / "call.mkv", frames, per_second=RATE, bit_rate=600_000)
    report = replay(engine, tmp_path / "call.mkv", calls / "people/fadg0.jpg")
    assert "verified" in shown(report) and "verified" not in (shown(report)[-1], report.verdict)


def test_presenter_in_a_small_thumbnail_is_found_beside_a_slide(engine, cast, media, tmp_path):
    slide, presenter = np.full((720, 1280, 3), 255, np.uint8), talking(cast.astronaut, (200, 150))
    slide[:, :960] = cast.admiral.puppet((960, 720)).frame(0)

    def frame(at_s):
        slide[:150, -200:] = presenter(at_s)
        return slide

    report = replay(engine, film(tmp_path / "a.mkv", frame, seconds=8, per_second=RATE), media / "astronaut.png")
    assert [(face.claims, face.alerts) for face in report.faces] == [(False, []), (True, [])]


def test_still_is_matched_and_never_verified(engine, media):
    report = replay(engine, media / "astronaut.png", media / "astronaut.png")
    assert (report.verdict, shown(report)) == ("matched", ["matched"])


def test_covered_face_is_undecided_and_raises_no_alert(cast, engine, media, tmp_path):
    clip = film(tmp_path / "a.mkv", masked(cast.astronaut).puppet((480, 360)).frame, seconds=4)
    report = Replayer(engine, RATE, workers=1).replay("", clip, [media / "astronaut.png"])
    assert {(each.verdict, *each.alerts) for each in report.faces} == {("undecided",)} and "covered" in report.reason
