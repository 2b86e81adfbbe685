import cv2
import numpy as np
import pytest

from monitor.evaluation.moving_photos import through_a_codec
from monitor.vision.camera_off import is_profile_picture


def tile(cast, colour, *, is_round=False, has_body=False):
    image = np.full((360, 640, 3), colour, np.uint8)
    mask = cv2.circle(np.full((160, 160), not is_round, np.uint8), (80, 80), 79, 1, -1) > 0
    image[100:260, 240:400][mask] = cv2.resize(cast.admiral.head.image, (160, 160))[mask]
    if has_body:
        image[260:, 200:440] = 150
    cv2.putText(image, "The admiral", (10, 345), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255))
    return through_a_codec([image] * 3, 5, 1, np.random.default_rng(0))[-1].image


def judge(engine, image):
    return is_profile_picture(image, engine.detector.detect(image, min_face_px=40)[0])


@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize("colour", [(32, 33, 36), (240, 240, 240), (70, 60, 140)])
def test_profile_picture_on_a_flat_tile_is_recognised(engine, cast, colour, is_round):
    assert judge(engine, tile(cast, colour, is_round=is_round))


def test_tile_in_a_gallery_is_recognised(engine, cast):
    gallery = np.pad(tile(cast, (60, 60, 60)), ((200, 20), (20, 400), (0, 0)))
    assert judge(engine, gallery)


def test_person_in_front_of_a_plain_wall_is_not(engine, cast):
    assert not judge(engine, tile(cast, (240, 240, 240), has_body=True))
    assert not judge(engine, cast.astronaut.photo)
