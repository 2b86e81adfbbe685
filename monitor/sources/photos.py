"""Reads a photo as a viewer shows it."""

from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from models.arrays import Image
from monitor.errors import InputError

MOST_MEGAPIXELS = 120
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
                raise InputError(
                    f"{name}: {megapixels:.0f} megapixels is past the limit of {MOST_MEGAPIXELS}. Scale it down."
                )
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
