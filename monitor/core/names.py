"""Users' text: when two names are the same, how a search finds them, and how they are shown."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from monitor.core.errors import InputError

MOST_CHARACTERS = 200
MOST_ENTRIES_A_PERSON = 20
NOBODY = "-"
"""As a claim: nobody, even if the participant's name fits someone."""
_REMEMBERED = 2**15  # every enrolled name is asked for again at each change of the directory
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "'": "", "’": ""})  # noqa: RUF001
# Unicode's Default_Ignorable_Code_Point: zero-width characters, direction marks, fillers and variation selectors.
_INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_JOINERS = "\u200c\u200d"  # Persian, Indic scripts and emoji are spelled with them
_ASIDES = re.compile(r"\(.*?\)|\[.*?\]|\|.*")
_TITLES = {"dr", "prof", "mr", "mrs", "ms", "mx"}


def clean_name(name: str) -> str:
    cleaned = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(cleaned) <= MOST_CHARACTERS or any(unicodedata.category(each) in ("Cc", "Cs") for each in cleaned):
        raise InputError(f"{name[:40]!r}: a name needs 1 to {MOST_CHARACTERS} characters, and no control characters.")
    return cleaned


@lru_cache(_REMEMBERED)
def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, Unicode form or invisible characters."""
    return " ".join(_caseless(clean_name(name), "NFKC").split())


def printable(text: str, *, keep_lines: bool = False) -> str:
    """With an escape such as `\\x1b` for each character that could move a cursor, reorder text or hide in it."""
    kept = _JOINERS + ("\n\t" if keep_lines else "")
    return "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in ("Cc", "Cf", "Cs", "Zl", "Zp") and each not in kept else each
        for each in (text.replace("\r\n", "\n") if keep_lines else text)
    )


def searchable(*names: str | None) -> str:
    """The text in which `search_words` are looked for: the names without case, accents, punctuation or spaces."""
    return " ".join("".join(search_words(name)) for name in names if name)


def sortable(name: str) -> str:
    """Like `searchable`, and also in the order in which a reader looks for names."""
    return f"{' '.join(search_words(name))}  {searchable(name)}"


def search_words(query: str) -> list[str]:
    """A text fits the query if its `searchable` form holds each of these. Punctuation counts only where it is all."""
    folded = fold(query)
    spaced = "".join(" " if unicodedata.category(each)[0] in "PC" else each for each in folded)
    return spaced.split() or [printable(word) for word in folded.split()]


def fits(query: str, *names: str | None) -> bool:
    """Whether the names hold every word of the query, in any order."""
    text = searchable(*names)
    return all(word in text for word in search_words(query))


def _caseless(text: str, form: Literal["NFKC", "NFKD"]) -> str:
    folded = unicodedata.normalize("NFKD", _INVISIBLE.sub("", text)).casefold()
    return unicodedata.normalize(form, folded)


def fold(text: str) -> str:
    """Without case or accents, for searching."""
    return _caseless(text, "NFKD").translate(_ACCENTS | _UNACCENTED)


@lru_cache(_REMEMBERED)
def spelling_key(name: str) -> tuple[str, ...]:
    """Equal for the ways that meetings spell one name: "DOE, Zoë (Guest)", "zoe.doe" and "Dr. Zoe Doe | Acme"."""
    words = re.findall(r"[^\s,._-]+", _ASIDES.sub(" ", fold(name)))
    return tuple(sorted(word for word in words if word not in _TITLES))
