import numpy as np

from training.identity.lfw import fold_accuracies


def test_a_fold_does_not_choose_its_own_threshold_and_a_missing_face_is_a_mistake():
    same = np.tile([True, False], 10)
    cosines = np.where(same, 0.8, 0.2)
    cosines[[0, 1, 3]] = 0.95, 0.9, np.nan
    assert fold_accuracies(cosines, same).tolist() == [0.5, 0.5] + [1] * 8
