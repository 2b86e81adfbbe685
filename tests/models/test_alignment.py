import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.alignment import HEAD_POINTS, align, move, similarity


@given(st.floats(-180, 180), st.floats(0.2, 20), st.floats(-500, 500))
def test_similarity_undoes_any_turn_scale_and_shift(degrees, scale, shift):
    moved = move(HEAD_POINTS, cv2.getRotationMatrix2D((shift, 0), degrees, scale))
    assert np.allclose(move(moved, similarity(moved, HEAD_POINTS)), HEAD_POINTS)


@given(st.floats(-30, 30), st.floats(0.8, 7))
def test_marks_land_on_the_template_at_every_size(degrees, scale):
    points = move(HEAD_POINTS - 112, cv2.getRotationMatrix2D((0, 0), degrees, scale)) + 112 * scale
    image = np.zeros((int(224 * scale), int(224 * scale), 3), np.uint8)
    cv2.circle(image, np.round(points[2] * 16).astype(int), int(96 * scale), (255, 255, 255), -1, cv2.LINE_AA, shift=4)
    moments = cv2.moments(align(image, points)[0][..., 0])
    assert np.allclose(np.array([moments["m10"], moments["m01"]]) / moments["m00"], HEAD_POINTS[2], atol=0.6)


def test_large_face_is_averaged_down_not_aliased():
    noise = np.random.default_rng(0).integers(256, size=(1800, 1800, 3), dtype=np.uint8)
    assert align(noise, HEAD_POINTS * 8)[0][10:-10, 10:-10].std() < 15
