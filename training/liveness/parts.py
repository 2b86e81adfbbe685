"""The figures that can be asked for. Only `calls`, `recordings`, `measures` and `turns` read test people."""

from enum import StrEnum


class Part(StrEnum):
    MEASURES = "measures"
    PHOTOS = "photos"
    TALKERS = "talkers"
    LISTENERS = "listeners"
    CALLS = "calls"
    OBEYING = "obeying"
    CYCLING = "cycling"
    RECORDINGS = "recordings"
    TURNS = "turns"
