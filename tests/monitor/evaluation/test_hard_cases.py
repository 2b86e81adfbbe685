"""Cheap attacks and awkward inputs, made from real people's clips."""

import pytest

from monitor.pipeline.replay import BATCH_COLUMNS, Replayer
from monitor.sources.batch import read_batch

PHOTOS = ("swaying-photo", "print", "bent-photo", "own-reference", "beside-a-photo", "impostor-then-swap")


@pytest.fixture(scope="module")
def replayed(base_engine, test_data):
    rows, replayer = read_batch(test_data / "hard/cases.csv", BATCH_COLUMNS), Replayer(base_engine, 5, workers=2)

    def replay(kind, expect):
        own = [row for row in rows if row.cells["kind"] == kind]
        reports = list(replayer.replay_rows(own))
        assert {row.cells["expect"] for row in own} == {expect} and all(each.faces or each.error for each in reports)
        assert {bool(each.error) for each in reports} == {expect == "refused"}
        return reports

    return replay


def verified(reports):
    """Those that were at any moment."""
    stretches = ((each, stretch) for each in reports for face in each.faces for stretch in face.stretches)
    return {each.id for each, stretch in stretches if stretch.verdict == "verified"}


def alerted(reports):
    return {each.id for each in reports if any(face.alerts for face in each.faces)}


@pytest.mark.parametrize("kind", PHOTOS)
def test_photo_is_never_verified(replayed, kind):
    assert verified(replayed(kind, "never-verified")) == set()


def test_camera_that_is_off_is_quiet(replayed):
    reports = replayed("camera-off", "quiet")
    assert verified(reports) | alerted(reports) == set()
    assert all("camera is off" in each.reason for each in reports)


def test_presenter_of_a_slide_with_a_face_is_verified(replayed):
    slides = replayed("slide-with-a-face", "passes")
    assert ({each.verdict for each in slides}, alerted(slides)) == ({"verified"}, set())


@pytest.mark.parametrize("kind", ["turned-video", "turned-reference"])
def test_turned_picture_is_verified(replayed, kind):
    reports = replayed(kind, "passes")
    assert ({each.verdict for each in reports}, alerted(reports)) == ({"verified"}, set())


def test_documents_accuse_nobody_and_most_are_verified(replayed):
    """One of the four people's documents read as faintly blended, and leave that person undecided."""
    reports = [each for kind in ("document", "document-ghost", "document-pdf") for each in replayed(kind, "passes")]
    assert alerted(reports) == set() and len(verified(reports)) >= 9


@pytest.mark.parametrize("kind", ["two-cameras", "genuine-then-swap"])
def test_stranger_on_a_second_stream_or_a_later_swap_is_seen(replayed, kind):
    assert not any(each.verdict.passes for each in replayed(kind, "ends-unverified"))


def test_sound_file_with_a_cover_picture_is_refused(replayed):
    assert all("cover picture" in each.error for each in replayed("cover-art", "refused"))
