"""Reads a photo as a viewer shows it."""

from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from models.arrays import Image
from monitor.core.errors import InputError

MOST_MEGAPIXELS, _MOST_SIDE_PX, _MOST_SHAPE = 120, 20_000, 16
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff", ".pdf"}
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF")

pillow_heif.register_heif_opener()
Pillow.MAX_IMAGE_PIXELS = None  # `check_size` is the limit, with a message that names the file


class NotAPhotoError(InputError):
    pass


def check_size(width_px: int, height_px: int, name: str) -> None:
    """For photos and for frames of video, before they take any memory."""
    short_px, long_px = sorted((width_px, height_px))
    if width_px * height_px > MOST_MEGAPIXELS * 1e6:
        cause = f"{width_px * height_px / 1e6:.0f} megapixels is past the limit of {MOST_MEGAPIXELS}. Scale it down"
    elif long_px > _MOST_SHAPE * short_px:
        cause = f"at {width_px}×{height_px}, one side is more than {_MOST_SHAPE} times the other. Crop it"
    elif long_px > _MOST_SIDE_PX:
        cause = f"a side of {long_px:,} px is past the limit of {_MOST_SIDE_PX:,}. Scale it down"
    else:
        return
    raise InputError(f"{name}: {cause}.")


def read_photo(source: Path | IO[bytes], name: str) -> Image:
    try:
        with Pillow.open(source, formats=_FORMATS) as photo:
            check_size(*photo.size, name)
            ImageOps.exif_transpose(photo, in_place=True)
            return _as_rgb(photo)
    except UnidentifiedImageError as error:
        raise NotAPhotoError(f"{name}: not a JPEG, PNG, WebP or HEIC photo, nor a PDF.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"the photo is damaged ({' '.join(str(error).split())})"
        raise InputError(f"{name}: {cause}.") from error


def _as_rgb(photo: Pillow.Image) -> Image:
    if photo.mode.startswith("I;16"):  # Pillow clips 16-bit grey to white instead of scaling it
        photo = Pillow.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Pillow.alpha_composite(Pillow.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB"))


def visible_files(folder: Path) -> list[Path]:
    """In it and in its subfolders, without those that systems and archivers add."""
    files = (each for each in sorted(folder.rglob("*")) if not each.is_dir())
    return [
        each for each in files if not any(part.startswith((".", "__MACOSX")) for part in each.relative_to(folder).parts)
    ]


def photos_by_person(folder: Path) -> list[tuple[str, Path]]:
    """A photo in `folder` is named by its file, and one in a subfolder by that folder."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Name one that holds NAME.jpg, or NAME/*.jpg, for each person.")
    shown = (each.relative_to(folder) for each in visible_files(folder) if each.suffix.lower() in _SUFFIXES)
    photos = [(each.parts[0] if each.parent.name else each.stem, folder / each) for each in shown]
    if not photos:
        raise InputError(f"{folder}: there is no photo in it. Put in NAME.jpg, or NAME/*.jpg, for each person.")
    return photos
