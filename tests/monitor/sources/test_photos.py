import numpy as np
import pytest
from PIL import Image

from monitor.core.errors import InputError
from monitor.sources.photos import read_photo


def sideways(photo):
    exif = Image.Exif()
    exif[0x0112] = 6
    return photo.rotate(90, expand=True), {"exif": exif.tobytes()}


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("plain.jpg", lambda photo: (photo, {})),
        ("plain.webp", lambda photo: (photo, {})),
        ("plain.heic", lambda photo: (photo, {"quality": 80})),
        ("turned.jpg", sideways),
        ("turned.heic", sideways),
        ("print.jpg", lambda photo: (photo.convert("CMYK"), {})),
        ("alpha.png", lambda photo: (photo.convert("RGBA"), {})),
        ("palette.png", lambda photo: (photo.quantize(), {})),
        ("misnamed.png", lambda photo: (photo, {"format": "JPEG"})),
    ],
)
def test_every_form_reads_as_the_same_picture(cast, tmp_path, name, make):
    photo, options = make(Image.fromarray(cast.admiral.photo))
    photo.save(tmp_path / name, **options)
    assert np.abs(read_photo(tmp_path / name, name).astype(int) - cast.admiral.photo).mean() < 6


@pytest.mark.parametrize("steps", [1, 257])
def test_grey_of_eight_or_sixteen_bits(cast, tmp_path, steps):
    grey = cast.admiral.photo[..., 1]
    Image.fromarray(grey if steps == 1 else grey.astype(np.uint16) * steps).save(tmp_path / "grey.png")
    assert (read_photo(tmp_path / "grey.png", "") == grey[..., None]).all()


def test_what_is_transparent_is_not_seen(cast, tmp_path):
    photo = Image.fromarray(cast.admiral.photo)
    photo.putalpha(0)
    photo.save(tmp_path / "hidden.png")
    assert (read_photo(tmp_path / "hidden.png", "") == 255).all()


def test_bad_photos_are_refused_by_name_and_cause(media, tmp_path):
    (tmp_path / "half.png").write_bytes((media / "admiral.png").read_bytes()[:50000])
    (tmp_path / "text.jpg").write_text("hello")
    Image.new("1", (12000, 11000)).save(tmp_path / "huge.png")
    causes = {"half.png": "damaged", "text.jpg": "not a JPEG", "huge.png": "limit of 120", "gone.jpg": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
            read_photo(tmp_path / name, name)


@pytest.mark.parametrize(
    ("size", "cause"), [((2_000_000, 50), "more than 16 times"), ((21_000, 2000), "a side of 21,000")]
)
def test_photo_of_an_extreme_shape_is_refused_before_it_is_decoded(tmp_path, size, cause):
    Image.new("1", size).save(file := tmp_path / "a.png")
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match=cause):
        read_photo(file, "a.png")
