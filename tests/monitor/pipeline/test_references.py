import io
from dataclasses import replace

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image as Pillow

from monitor.core.errors import InputError
from monitor.pipeline.references import embed_portraits, find_portrait, read_portrait, read_still, set_upright
from tests.heads import masked
from tests.media import film


def scaled(photo, scale):
    return cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda photo: scaled(photo, 0.35), r"the face is \d\d px wide; a reference needs at least 64"),
        (lambda photo: cv2.GaussianBlur(photo, (0, 0), 4), "blurred"),
        (lambda photo: photo // 12, "too dark|no face"),
        (lambda photo: photo[300:], "no face"),
        (lambda photo: photo[:1], "no face"),
    ],
)
def test_poor_reference_is_refused_by_name_and_cause(engine, cast, spoil, cause):
    with pytest.raises(InputError, match=rf"^cfo\.jpg: .*({cause})"):
        find_portrait(np.ascontiguousarray(spoil(cast.astronaut.photo)), "cfo.jpg", engine)


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: scaled(photo, 14),  # 51 megapixels
        lambda photo: scaled(photo[80:172, 180:268], 6),  # the face fills the frame
        lambda photo: np.pad(photo, ((900, 900), (900, 900), (0, 0))),
        lambda photo: np.hstack([photo, np.pad(scaled(photo, 0.5), ((0, 256), (0, 0), (0, 0)))]),
    ],
)
def test_unusual_framing_gives_the_same_face(engine, cast, change):
    portraits = [find_portrait(each, "", engine) for each in (cast.astronaut.photo, change(cast.astronaut.photo))]
    one, other = embed_portraits(portraits, engine)
    assert one.identity @ other.identity > 0.85


def test_video_gives_its_best_frame(engine, cast, tmp_path):
    puppet = cast.astronaut.puppet((480, 360))
    clip = film(
        tmp_path / "a.mkv", lambda at_s: cv2.blur(puppet.frame(at_s), (1, 1) if at_s >= 2 else (9, 9)), seconds=3
    )
    assert read_portrait(clip, engine).quality > 0.8


def test_video_of_two_people_in_turn_is_refused(engine, cast, tmp_path):
    puppets = [each.puppet((480, 360)) for each in (cast.astronaut, cast.admiral)]
    clip = film(tmp_path / "a.mkv", lambda at_s: puppets[at_s >= 2].frame(at_s), seconds=4)
    with pytest.raises(InputError, match="more than one person"):
        read_portrait(clip, engine)


def test_photos_of_two_people_cannot_share_a_name(engine, media):
    with pytest.raises(InputError, match=r"admiral\.png: this is not the same person as in .*astronaut\.png"):
        embed_portraits([read_portrait(media / name, engine) for name in ("astronaut.png", "admiral.png")], engine)


def same_face(engine, one, other):
    return float(engine.identify(one.head) @ engine.identify(other.head))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turned_photo_gives_the_upright_head(engine, cast, turns):
    for photo in (cast.astronaut.photo, cast.admiral.photo):
        turned, plain = (find_portrait(each, "", engine) for each in (np.rot90(photo, turns).copy(), photo))
        assert np.abs(turned.head.astype(int) - plain.head).mean() < 2


def test_head_that_was_stored_turned_is_set_upright(engine, cast):
    plain = find_portrait(cast.admiral.photo, "", engine)
    assert set_upright(plain, engine) is plain
    for turns in (1, 2, 3):
        assert (
            same_face(engine, set_upright(replace(plain, head=np.rot90(plain.head, turns).copy()), engine), plain) > 0.9
        )


def with_ghost(photo, ghost, scale):
    faint = 110 + cv2.cvtColor(scaled(ghost, scale), cv2.COLOR_RGB2GRAY) // 2
    page = np.full((620, 1400, 3), 230, np.uint8)
    page[50 : 50 + len(photo), 50 : 50 + photo.shape[1]] = photo
    page[-len(faint) :, -faint.shape[1] :] = faint[..., None]
    return page


@pytest.mark.parametrize("scale", [0.8, 1.15])
def test_ghost_portrait_is_not_a_second_person(engine, cast, scale):
    photo = cast.astronaut.photo
    page = with_ghost(photo, photo, scale)
    assert len(engine.detector.detect(page, min_face_px=60)) == 2
    found, plain = (find_portrait(each, "", engine) for each in (page, photo))
    assert np.abs(found.head.astype(int) - plain.head).mean() < 8


def test_second_person_is_refused_even_as_a_ghost(engine, cast):
    one, other = (find_portrait(each.photo, "", engine).head for each in (cast.astronaut, cast.admiral))
    for image in (np.hstack([one, other]), with_ghost(one, other, 1)):
        with pytest.raises(InputError, match=r"^a\.jpg: there are two faces of similar size"):
            find_portrait(image, "a.jpg", engine)


def pdf_of(*images, blank_pages=0):
    file, pages = io.BytesIO(), [Pillow.fromarray(each) for each in images]
    pages[0].save(file, "PDF", save_all=True, append_images=pages[1:], resolution=200, quality=92)
    document, whole = pypdfium2.PdfDocument(file), io.BytesIO()
    for _ in range(blank_pages):
        document.new_page(595, 842, 0).close()
    document.save(whole)
    return whole


def test_portrait_is_found_on_any_page_of_a_pdf(engine, cast, tmp_path):
    photo = cast.astronaut.photo
    scan = np.rot90(np.pad(photo, ((200, 1600), (200, 900), (0, 0)), constant_values=255)).copy()
    file = pdf_of(np.full((300, 400, 3), 90, np.uint8), scan, blank_pages=700)
    (tmp_path / "scan.jpg").write_bytes(file.getvalue())
    for found in (read_still(file, "scan", engine), read_portrait(tmp_path / "scan.jpg", engine)):
        assert same_face(engine, found, find_portrait(photo, "", engine)) > 0.95


def test_unusable_pdf_is_refused_by_its_cause(engine, cast):
    blank, empty = np.full((300, 400, 3), 90, np.uint8), io.BytesIO()
    (text := pypdfium2.PdfDocument.new()).new_page(595, 842).close()
    text.save(empty)
    files = {
        "more than one person": pdf_of(cast.astronaut.photo, cast.admiral.photo),
        "no face": pdf_of(blank),
        "px wide": pdf_of(blank, blank, scaled(cast.astronaut.photo, 0.35)),
        "no picture": empty,
        "damaged": io.BytesIO(pdf_of(blank).getvalue()[:300]),
    }
    for cause, file in files.items():
        with pytest.raises(InputError, match=rf"^a\.pdf: .*{cause}"):
            read_still(file, "a.pdf", engine)


@pytest.mark.parametrize(("slope", "ink"), [(0.3, 40), (-2, (60, 120, 220)), (1, 230)])
def test_security_lines_are_taken_off_and_a_plain_photo_is_left_alone(engine, cast, slope, ink):
    plain, (rows, columns) = find_portrait(cast.astronaut.photo, "", engine).head, np.ogrid[:224, :224]
    away_px = np.abs((rows + slope * columns + 5 * np.sin(columns / 15)) / np.hypot(1, slope) % 14 - 7)
    lined = (plain + (np.array(ink) - plain) * 0.3 * (1 - away_px[..., None]).clip(0)).astype(np.uint8)
    before, after = (np.square(each - plain.astype(int)).mean() for each in (lined, engine.clean(lined)))
    assert engine.clean(plain) is None and after < 0.7 * before


def test_masked_reference_is_refused(engine, cast):
    with pytest.raises(InputError, match="the face is covered"):
        find_portrait(masked(cast.astronaut).photo, "a.jpg", engine)


def test_print_beside_a_narrow_portrait_is_not_kept(engine, cast):
    page = (
        np.random.default_rng(0)
        .choice(np.uint8([20, 235]), (200, 300, 1))
        .repeat(3, axis=0)
        .repeat(3, axis=1)
        .repeat(3, 2)
    )
    page[100:324, 100:276] = find_portrait(cast.admiral.photo, "", engine).head[:, 24:-24]
    head = find_portrait(page, "", engine).head.astype(int)
    assert max(np.abs(np.diff(strip, axis=0)).max() for strip in (head[:, :24], head[:, -24:])) < 25
