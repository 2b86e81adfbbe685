import numpy as np

from training.data.landmarks import find_landmarks


def test_landmarks_of_eyes_nose_and_mouth_lie_at_the_detectors_points(cast):
    head = cast.astronaut.head
    marks = find_landmarks(head.image)
    five = [marks[36:42].mean(axis=0), marks[42:48].mean(axis=0), marks[30], marks[48], marks[54]]
    assert marks.shape == (68, 2)
    assert np.linalg.norm(five - head.points, axis=1).max() < 8
    assert (np.diff(marks[:17, 0]) > 0).all()
