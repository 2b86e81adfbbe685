"""The names of people, calls and participants."""

import re
import unicodedata
from functools import lru_cache

from monitor.core.errors import InputError

MOST_CHARACTERS = 200
MOST_ENTRIES_A_PERSON = 20
_REMEMBERED = 2**15  # every enrolled name is asked for again at each change of the directory
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "'": "", "’": ""})  # noqa: RUF001
_ASIDES = re.compile(r"\(.*?\)|\[.*?\]|\|.*")
_TITLES = {"dr", "prof", "mr", "mrs", "ms", "mx"}


def clean_name(name: str) -> str:
    cleaned = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(cleaned) <= MOST_CHARACTERS or any(unicodedata.category(each) in ("Cc", "Cs") for each in cleaned):
        raise InputError(f"{name[:40]!r}: a name needs 1 to {MOST_CHARACTERS} characters, and no control characters.")
    return cleaned


@lru_cache(_REMEMBERED)
def name_key(name: str) -> str:
    """Equal for names that differ only in case or spacing."""
    return clean_name(name).casefold()


def fold(text: str) -> str:
    """Without case or accents, for searching."""
    return unicodedata.normalize("NFKD", text.casefold()).casefold().translate(_ACCENTS | _UNACCENTED)


@lru_cache(_REMEMBERED)
def spelling_key(name: str) -> tuple[str, ...]:
    """Equal for the ways that meetings spell one name: "DOE, Zoë (Guest)", "zoe.doe" and "Dr. Zoe Doe | Acme"."""
    words = re.findall(r"[^\s,._-]+", _ASIDES.sub(" ", fold(name)))
    return tuple(sorted(word for word in words if word not in _TITLES))
