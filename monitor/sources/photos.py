"""Reads a photo as a viewer shows it."""

from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from models.arrays import Image
from monitor.core.errors import InputError

MOST_MEGAPIXELS = 120
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".tif", ".tiff"}
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF")

pillow_heif.register_heif_opener()
Pillow.MAX_IMAGE_PIXELS = None  # `read_photo` has its own limit, with a message that names the file


class NotAPhotoError(InputError):
    pass


def read_photo(source: Path | IO[bytes], name: str) -> Image:
    try:
        with Pillow.open(source, formats=_FORMATS) as photo:
            megapixels = photo.width * photo.height / 1e6
            if megapixels > MOST_MEGAPIXELS:
                cause = f"{megapixels:.0f} megapixels is past the limit of {MOST_MEGAPIXELS}"
                raise InputError(f"{name}: {cause}. Scale it down.")
            ImageOps.exif_transpose(photo, in_place=True)
            return _as_rgb(photo)
    except UnidentifiedImageError as error:
        raise NotAPhotoError(f"{name}: not a JPEG, PNG, WebP or HEIC photo.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"the photo is damaged ({' '.join(str(error).split())})"
        raise InputError(f"{name}: {cause}.") from error


def _as_rgb(photo: Pillow.Image) -> Image:
    if photo.mode.startswith("I;16"):  # Pillow clips 16-bit grey to white instead of scaling it
        photo = Pillow.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Pillow.alpha_composite(Pillow.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB"))


def photos_by_person(folder: Path) -> list[tuple[str, Path]]:
    """A photo in `folder` is named by its file, and one in a subfolder by that folder."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Name one that holds NAME.jpg, or NAME/*.jpg, for each person.")
    found = (each.relative_to(folder) for each in sorted(folder.rglob("*")) if each.suffix.lower() in _SUFFIXES)
    shown = (each for each in found if not any(part.startswith((".", "__MACOSX")) for part in each.parts))
    photos = [(each.parts[0] if each.parent.name else each.stem, folder / each) for each in shown]
    if not photos:
        raise InputError(f"{folder}: there is no photo in it. Put in NAME.jpg, or NAME/*.jpg, for each person.")
    return photos
