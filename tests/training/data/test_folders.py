import unicodedata
from collections import Counter

import pytest

from monitor.core.errors import InputError
from training.data.folders import own_photos, split_of


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_a_person_is_one_person_however_their_folders_are_spelt(tmp_path):
    decomposed = unicodedata.normalize("NFD", "ZOË")
    names = ("real/Zoë/2026/a.JPG", "real/Zoë/Thumbs.db", "real/.DS_Store", f"swapped/tool/{decomposed}/b.mp4")
    real, swapped = own_photos(lay_out(tmp_path, *names))
    assert (real.person, real.split) == (swapped.person, swapped.split)
    assert [(each.path.name, each.method) for each in (real, swapped)] == [("a.JPG", ""), ("b.mp4", "tool")]


@pytest.mark.parametrize(("name", "cause"), [("a/b.jpg", "no folder called real"), ("real/a.jpg", "a.jpg: .* whom")])
def test_unclear_layout_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        own_photos(lay_out(tmp_path, name))


def test_people_are_split_seven_to_two_to_one():
    counts = Counter(split_of(f"person {number}") for number in range(5000))
    assert [counts[each] / 5000 for each in ("train", "val", "test")] == pytest.approx([0.7, 0.2, 0.1], abs=0.02)
