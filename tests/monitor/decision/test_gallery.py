from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.decision.gallery_claims import GalleryAssigner
from monitor.decision.identity_index import IdentityIndex
from tests.monitor.decision.scripted import LIMITS, OWNER, STRANGER, THIRD, Actor, Scene, claim, resembling

PLACES = (20, 180, 340, 500)
ENROLLED = IdentityIndex([claim(), claim(name="third", face=THIRD)])


def tiles(*actors):
    return [replace(actor, left=left) for actor, left in zip(actors, PLACES, strict=False) if actor]


def shown(scene):
    return {face.track: (face.claim and face.claim.name, face.decision.verdict) for face in scene.analyser.present()}


def test_enrolled_people_are_recognised_and_a_swap_is_checked_against_its_victim():
    scene = Scene(GalleryAssigner(ENROLLED))
    scene.play(3, *tiles(Actor(THIRD), Actor(STRANGER), Actor(OWNER, swap_logit=1, head=STRANGER)))
    assert shown(scene) == {1: ("third", "verified"), 2: (None, "clear"), 3: ("owner", "swap")}


@settings(max_examples=12)
@given(st.lists(st.permutations([0, 1, 2, None]), min_size=1, max_size=3))
def test_people_keep_their_tracks_and_claims_through_any_layouts(layouts):
    people = [Actor(OWNER), Actor(STRANGER), Actor(THIRD)]
    scene = Scene(GalleryAssigner(ENROLLED, {1: "owner", 3: "third"}))
    scene.play(2, *tiles(*people))
    for layout in layouts:
        scene.play(2, *tiles(*(None if at is None else people[at] for at in layout)))
        assert shown(scene) == {1: ("owner", "verified"), 2: (None, "clear"), 3: ("third", "verified")}
    assert (len(scene.analyser.faces), scene.incidents) == (3, [])


def test_cuts_between_speakers_accuse_nobody_even_a_lookalike():
    scene = Scene(GalleryAssigner(ENROLLED, {1: "owner"}))
    for actor in [Actor(OWNER), Actor(resembling(0.55), head=THIRD)] * 3:
        scene.play(2, actor)
    assert (len(scene.analyser.faces), scene.incidents, shown(scene)[2][0]) == (2, [], None)


def test_a_person_and_a_swap_of_them_are_kept_apart_when_they_change_places():
    real, fake = Actor(OWNER), Actor(OWNER, swap_logit=8, head=STRANGER)
    scene = Scene(GalleryAssigner(ENROLLED))
    scene.play(3, *tiles(real, fake))
    scene.play(4, *tiles(fake, real))
    assert (shown(scene), len(scene.incidents)) == ({1: ("owner", "verified"), 2: ("owner", "swap")}, 1)


def test_named_stranger_is_an_impostor_and_the_name_follows_a_swap_that_is_switched_off():
    scene = Scene(GalleryAssigner(ENROLLED, {1: "third", 2: "owner"}))
    scene.play(3, *tiles(Actor(STRANGER), Actor(OWNER)))
    scene.play(3, *tiles(Actor(STRANGER), Actor(np.eye(8)[5], head=OWNER)))
    assert shown(scene) == {1: ("third", "impostor"), 3: ("owner", "impostor")}


def test_profile_photo_is_neither_verified_nor_a_loop():
    scene = Scene(GalleryAssigner(ENROLLED))
    scene.play(7, Actor(OWNER), footage_at=lambda _: 0)
    assert ("verified" in scene.verdicts, scene.incidents) == (False, [])
    assert scene.conclude()[0] == "undecided"


def test_face_on_a_shared_slide_is_no_swap_and_a_photo_in_a_tile_is_only_matched():
    scene = Scene(GalleryAssigner(ENROLLED))
    scene.play(4, *tiles(Actor(THIRD), Actor(OWNER, blinks=False), None, Actor(STRANGER, swap_logit=9, moves=False)))
    assert shown(scene) == {1: ("third", "verified"), 2: ("owner", "matched"), 3: (None, "undecided")}


def test_recognition_asks_more_of_a_face_the_more_people_are_enrolled():
    others = [claim(name=str(number), face=np.eye(8)[7]) for number in range(1000)]
    found = [
        [
            len(IdentityIndex([claim(), *crowd]).lookalikes(resembling(cosine), 1, LIMITS, 1e-3))
            for cosine in (0.65, 0.9)
        ]
        for crowd in ([], others)
    ]
    assert found == [[1, 1], [0, 1]]


def test_face_that_fits_two_people_is_taken_for_neither():
    scene = Scene(GalleryAssigner(IdentityIndex([claim(), claim(name="twin")])))
    scene.play(3, Actor(OWNER))
    assert shown(scene) == {1: (None, "clear")}


def test_one_claim_in_a_crowd_goes_to_the_face_that_matches_or_to_none():
    for present, verdict in ((OWNER, "verified"), (np.eye(8)[5], "undecided")):
        scene = Scene(claim())
        assert scene.play(5, *tiles(Actor(STRANGER), Actor(THIRD), Actor(present))) == verdict
        assert scene.incidents == []
