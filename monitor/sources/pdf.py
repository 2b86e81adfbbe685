"""Renders the pages of a PDF that could hold a portrait, as a viewer shows them."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import numpy as np
import pypdfium2
from pypdfium2 import raw

from models.arrays import Image
from monitor.core.errors import InputError
from monitor.sources.photos import MOST_MEGAPIXELS, check_size

MOST_PICTURED_PAGES = 500
_LONGEST_SIDE_PX = 3500  # 300 dots an inch on A4
_PDFIUM = threading.Lock()  # it allows one call at a time in a process, whatever the document


def _picture_scale(page: pypdfium2.PdfPage, name: str) -> float:
    """Pixels a point that keep the detail of its pictures, or 0 where it has none."""
    longest_px = 0.0
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        size, (left, bottom, right, top) = picture.get_px_size(), picture.get_bounds()
        if size[0] * size[1] > MOST_MEGAPIXELS * 1e6:
            raise InputError(f"{name}: a picture in it is past the limit of {MOST_MEGAPIXELS} megapixels.")
        if min(size) >= 64:  # smaller ones are rules and icons
            scale = max(size) / max(right - left, top - bottom, 1)
            longest_px = max(longest_px, scale * max(page.get_size()), max(size))
    return float(min(longest_px, _LONGEST_SIDE_PX) / max(*page.get_size(), 1))


def pictured_pages(source: Path | IO[bytes], name: str) -> Iterator[Image]:
    """Pages of text alone are skipped unread, so any number of those is allowed."""
    try:
        with _PDFIUM:
            document = pypdfium2.PdfDocument(source)
        try:
            scales: dict[int, float] = {}
            for number in range(len(document)):
                with _PDFIUM, closing(document[number]) as page:
                    if scale := _picture_scale(page, name):
                        check_size(math.ceil(scale * page.get_width()), math.ceil(scale * page.get_height()), name)
                        scales[number] = scale
                if len(scales) > MOST_PICTURED_PAGES:
                    raise InputError(f"{name}: more than {MOST_PICTURED_PAGES} pages have pictures. Give the one page.")
            if not scales:
                raise InputError(f"{name}: this PDF has no picture in it. Give the page with the portrait.")
            for number, scale in scales.items():
                with (
                    _PDFIUM,
                    closing(document[number]) as page,
                    closing(page.render(scale, rev_byteorder=True)) as drawn,
                ):
                    image = np.array(drawn.to_numpy()[..., :3])
                yield image
        finally:
            with _PDFIUM:
                document.close()
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == raw.FPDF_ERR_PASSWORD
        cause = "needs a password. Save a copy without one" if is_locked else "is damaged or cut short"
        raise InputError(f"{name}: this PDF {cause}.") from error
