"""Who may be in a recorded gallery view: everyone enrolled, and the people of `--reference`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from monitor.cli.enroll import audit
from monitor.core.errors import InputError
from monitor.core.names import clean_name, name_key
from monitor.core.pictures import to_png
from monitor.core.settings import Settings
from monitor.decision.features import Claim
from monitor.decision.gallery_claims import GalleryAssigner
from monitor.pipeline.directory import Directory
from monitor.pipeline.enrolment import Enroller
from monitor.pipeline.replay import PhotoOf, Replayer
from monitor.store.sqlite import STORE_FILE
from monitor.store.store import Store


@contextmanager
def expected_people(
    references: Sequence[Path], claims: Sequence[str], replayer: Replayer, settings: Settings
) -> Iterator[tuple[GalleryAssigner, PhotoOf]]:
    """A reference is named by its file, and stands in for an enrolled person of that name."""
    with ExitStack() as held:
        store, people, heads = None, {}, {}
        if settings.database_url or (settings.data / STORE_FILE).exists():
            store = held.enter_context(closing(Store(settings)))
            audit(store, "replay --gallery")
            people = dict(Enroller(store.people, replayer.engine).directory().claims)
        for name, photos in groupby(sorted(references, key=lambda each: each.stem), key=lambda each: each.stem):
            claim, heads[clean_name(name)] = replayer.claim(*photos)
            people[name_key(name)] = replace(claim, name=clean_name(name))
        directory = Directory(0, [(claim, ()) for claim in people.values()], replayer.engine)

        def photo_of(claim: Claim, at: int) -> bytes | None:
            if claim.name in heads:
                return to_png(heads[claim.name][at])
            return store.people.head_png(claim.references[at]) if store else None

        yield GalleryAssigner(directory.identity_index, dict(_named(each, directory) for each in claims)), photo_of


def _named(claim: str, directory: Directory) -> tuple[int, str]:
    track, _, name = claim.partition("=")
    if not track.strip().isdecimal() or not name.strip():
        raise InputError(f"--claim {claim}: write a face's number and a name, as in 3=Ana.")
    return int(track), directory.resolve(name).name
