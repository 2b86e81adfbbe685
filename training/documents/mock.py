"""Mock identity documents: a portrait printed on a card under security lines, and then photographed or scanned."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from models.alignment import similarity
from models.arrays import Floats, Image, Points
from training.synthesis import augment

_CARD, _PASSPORT = (2.45, 1.55), (3.55, 2.5)  # in widths of the portrait
_PORTRAIT_POINTS = np.array([(0.39, 0.57), (0.61, 0.57), (0.5, 0.7), (0.405, 0.815), (0.595, 0.815)])
_PORTRAIT_HEIGHT = 45 / 35


def printed(image: Image, rng: Generator) -> Floats:
    """With less contrast and colour than the photo has."""
    image = augment.grey(image) if rng.random() < 0.25 else augment.recolour(image, rng, 0.4)
    black, white = rng.uniform(0, 40), rng.uniform(220, 255)
    inked: Floats = np.float32(black) + image.astype(np.float32) * np.float32((white - black) / 255)
    return inked


def _portrait(photo: Image, points: Points, width_px: int, rng: Generator) -> Floats:
    target = (_PORTRAIT_POINTS - 0.5) * rng.uniform(0.9, 1.2) + 0.5
    matrix, size = similarity(points, target * width_px), (width_px, round(_PORTRAIT_HEIGHT * width_px))
    smooth = cv2.GaussianBlur(photo, (0, 0), max(0.35 / np.hypot(*matrix[0, :2]), 0.1))
    return printed(cv2.warpAffine(smooth, matrix, size, borderMode=cv2.BORDER_REPLICATE), rng)


def overprint(card: Floats, unit_px: float, rng: Generator) -> None:
    """Adds a family of wavy lines or rings, as a guilloche is. `unit_px` is the portrait's width."""
    lines, reach_px = np.zeros(card.shape[:2], np.uint8), np.hypot(*card.shape[:2]) / 2 + 0.1 * unit_px
    along = np.arange(-reach_px, reach_px, 3)
    across = np.arange(-reach_px, reach_px, rng.uniform(0.025, 0.14) * unit_px)[:, None]
    wave_px, drifts = rng.uniform(0.2, 1.5) * unit_px, rng.uniform(0, 1.5) * np.arange(len(across))[:, None]
    across = across + rng.uniform(0, 0.1) * unit_px * np.sin(2 * np.pi * along / wave_px + drifts)
    paths = along + 1j * across
    if rng.random() < 0.2:
        radius_px = reach_px * rng.uniform(1, 2)
        paths = (radius_px + across) * np.exp(1j * along / radius_px) - radius_px
    paths = paths * np.exp(2j * np.pi * rng.random()) + complex(*card.shape[1::-1]) / 2
    corners = (16 * np.stack([paths.real, paths.imag], axis=-1)).astype(np.int32)
    cv2.polylines(lines, list(corners), False, 255, 1 + (rng.random() < 0.15), cv2.LINE_AA, 4)
    ink = (rng.uniform(30, 245) + rng.uniform(-45, 45, 3)).clip(0, 255).astype(np.float32)
    card += (ink - card) * lines[..., None] * np.float32(rng.uniform(0.08, 0.45) / 255)


def _write(card: Floats, left_px: int, unit_px: float, rng: Generator) -> None:
    for row in np.arange(0.25, card.shape[0] / unit_px - 0.05, 0.17):
        text, canvas = "".join(rng.choice(list(string.ascii_uppercase + "0123 "), 12)), np.zeros(card.shape[:2], "u1")
        cv2.putText(canvas, text, (left_px, round(row * unit_px)), cv2.FONT_HERSHEY_SIMPLEX, unit_px / 330, 255)
        card[canvas > 127] = 30


def _captured(card: Floats, rng: Generator) -> Image:
    """On a table, at a slant, under a lamp that the laminate reflects."""
    height, width = card.shape[:2]
    if rng.random() < 0.7:
        rows, columns = np.ogrid[:height, :width]
        x, y, reach = rng.uniform(0, 0.6) * width, rng.uniform(0, height), rng.uniform(0.1, 0.35) * height
        glare = rng.uniform(0.1, 0.45) * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * reach**2))
        card += (255 - card) * glare[..., None].astype(np.float32)
    corners, margin = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32), round(0.12 * height)
    slant = cv2.getPerspectiveTransform(corners, corners + margin + rng.normal(0, margin / 5, (4, 2)).astype("f4"))
    size, table = (width + 2 * margin, height + 2 * margin), rng.uniform(30, 240, 3).tolist()
    image: Image = cv2.warpPerspective(card.clip(0, 255).astype(np.uint8), slant, size, borderValue=table)
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.9))
    noisy = cv2.add(image, rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 3), dtype=cv2.CV_8U)
    return augment.recompress(noisy, rng, int(rng.integers(70, 95)))


def mock_document(photo: Image, points: Points, rng: Generator) -> Image:
    """The portrait is 170 to 380 px wide. Half of the documents repeat it as a faint ghost, some nearly as large."""
    unit_px = int(rng.integers(170, 380))
    width, height = (round(each * unit_px) for each in (_CARD if rng.random() < 0.7 else _PASSPORT))
    card = np.full((height, width, 3), rng.uniform(205, 240, 3), np.float32)
    portrait, edge = _portrait(photo, points, unit_px, rng), unit_px // 9
    card[edge : edge + len(portrait), edge : edge + unit_px] = portrait
    _write(card, edge + round(1.04 * unit_px), unit_px, rng)
    if rng.random() < 0.5:
        scale = rng.uniform(0.35, 0.9)
        ghost = cv2.resize(portrait.mean(axis=2), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        place = card[-edge - len(ghost) : -edge, -edge - ghost.shape[1] : -edge]
        place[:] = card[0, 0] + (ghost[..., None] - card[0, 0]) * rng.uniform(0.25, 0.6)
    for _ in range(rng.choice((0, 1, 1, 2, 2))):
        overprint(card, unit_px, rng)
    return _captured(card, rng)
