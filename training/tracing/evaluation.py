"""What `unmask-train trace` measures: the evaluations of the FaceTracer paper, each beside two controls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.random import default_rng

from models import networks
from models.alignment import align
from models.arrays import Image
from models.catalogue import Network, Size
from monitor.core.errors import InputError
from monitor.core.rolling import unit
from monitor.core.settings import load_settings
from monitor.evaluation.statistics import share
from monitor.inference.engine import Engine
from monitor.inference.larger import onnx_file
from monitor.sources.recordings import Recording
from training.data.datasets import DFDC_CLIPS, OWN, Photo
from training.data.packing import central_face, listed_photos
from training.data.workspace import Workspace
from training.report import Section, percent, sweep
from training.synthesis.swapping import SwapSynthesizer
from training.tracing import insides
from training.tracing.calls import calls_section
from training.tracing.distortions import DISTORTIONS, LEVELS
from training.tracing.filtering import filter_section
from training.tracing.ranking import Reader, readers_of
from training.tracing.trials import (
    SYNTHESISED,
    Sitter,
    Trial,
    gallery_of,
    one_head_each,
    own_swaps,
    sitters_in,
    synthesise,
    unswapped,
)

Sets: TypeAlias = Mapping[str, tuple[Mapping[str, Image], Sequence[Trial]]]
_POOLS, _FRAMES, _DISTORTED_TRIALS = (500, 1000, 1500, 2000), (1, 2, 4, 8, 16), 100


def evaluate_tracing(
    workspace: Workspace, weights: Path, calls: Path | None, size: Size | None, *, brief: bool
) -> list[Section]:
    """A `brief` one has only the rankings and the limit."""
    settings = load_settings(identity_model="builtin", models=size, weights=weights, device="cpu")
    engine, photos = Engine.from_settings(settings), listed_photos(workspace, "test")
    labelled = [calls_section(calls, engine, settings)] if calls else []
    by_source: dict[str, list[Sitter]] = {}
    for sitter in sitters_in(photos, settings.workers):
        by_source.setdefault(sitter.source, []).append(sitter)
    if not (by_source := {source: group for source, group in by_source.items() if len(group) > 2}):
        raise InputError(f"{workspace.folder}: it has fewer than three test people with two photos. Pack more people.")
    readers, synthesizer, rng = readers_of(engine), SwapSynthesizer(workspace), default_rng(0)
    real: dict[str, tuple[Mapping[str, Image], Sequence[Trial]]] = {}
    made, plain = dict(real), dict(real)
    for source, group in by_source.items():
        gallery = gallery_of(group)
        real |= {f"{source}: {method}": (gallery, trials) for method, trials in own_swaps(group).items()}
        made |= {
            f"{source}: {kind}": (gallery, synthesise(group, group, kind, synthesizer, rng)) for kind in SYNTHESISED
        }
        plain[f"{source}: unswapped"] = gallery, unswapped(group)
    everyone = [each for group in by_source.values() for each in group]
    note = f"Top-1, 5 and 10 from one frame, with the {engine.size.of(Network.DRIVER)} driver network. "
    note += "All but S2 leave out the worn face's owner, where that is known."
    sections = [
        *labelled,
        _ranks("Against a photo from another recording", note, real | made | plain, readers),
        _same_photo(real | made, everyone, workspace, readers, settings.workers),
        filter_section(engine, readers, real | made),
    ]
    if brief:
        return sections
    doubled = {
        f"{source}: {kind}": (gallery_of(group), synthesise(group, group, kind, synthesizer, rng, times=2))
        for (source, group), kind in product(by_source.items(), SYNTHESISED)
    }
    main, shown = next(iter((real or made).values())), list(made.values())[-1]
    file = onnx_file(weights, Network.DRIVER, engine.size, settings.trunks)
    network = networks.load(Network.DRIVER, file).requires_grad_(False)
    return [
        *sections,
        _by_frames(photos, everyone, readers),
        _distorted(*main, readers),
        _ranks("Within and across stated gender", "Driver first.", dict(_by_gender(everyone, synthesizer)), readers),
        _ranks("Two swaps, one over the other", "The reference is of the second face.", doubled, readers),
        insides.clusters([readers[0], *readers[2:]], *main),
        insides.saliency(network, *shown),
        insides.perturbations(network, readers, *shown),
    ]


def _ranks(title: str, note: str, sets: Sets, readers: Sequence[Reader]) -> Section:
    rows = []
    for name, (gallery, trials) in sets.items():
        ranks = [reader.ranks(gallery, trials) for reader in readers]
        first = percent(share((ranks[0] == 1).tolist(), [each.driver for each in trials]))
        cells = (" / ".join(f"{100 * (each <= k).mean():.1f}" for k in (1, 5, 10)) for each in ranks)
        rows.append((name, str(len(trials)), str(len(gallery)), first, *cells))
    return Section(title, note, ("", "trials", "pool", "top-1", *(each.name for each in readers)), rows)


def _same_photo(
    sets: Sets, sitters: Sequence[Sitter], workspace: Workspace, readers: Sequence[Reader], workers: int
) -> Section:
    """The other test people fill the pool, then the validation people, then the training people."""
    others = gallery_of(sitters)
    for split in ("val", "train"):
        others |= one_head_each(listed_photos(workspace, split), _POOLS[-1] - len(others), workers)
    curves = {}
    for name, (_, everything) in sets.items():
        trials = list({each.driver: each for each in everything if each.original is not None}.values())[: _POOLS[0]]
        own = {each.driver: each.original for each in trials if each.original is not None}
        entries = list((own | others | own).items())
        sizes = sorted({min(size, len(entries)) for size in _POOLS})
        if trials:
            curves[name] = {
                each.name: {float(size): each.top_1(dict(entries[:size]), trials) for size in sizes} for each in readers
            }
    note = "The watchlist holds the very picture that was swapped. Validation and training people fill the pool."
    return sweep("The paper's protocol", note, "pool", curves)


def _by_frames(photos: Sequence[Photo], sitters: Sequence[Sitter], readers: Sequence[Reader]) -> Section:
    sources = {each.name: each.source for each in sitters}
    clips = {
        each.person: each
        for each in photos
        if each.method and each.source in (DFDC_CLIPS, OWN) and each.person in sources
    }
    gallery = gallery_of([each for each in sitters if each.source in {sources[name] for name in clips}])
    seen = []
    for name, clip in clips.items():
        frames = islice(Recording(clip.path).frames(per_second=4), _FRAMES[-1])
        heads = [align(each.image, face.points)[0] for each in frames if (face := central_face(each.image))]
        seen += [(Trial(heads[0], name, None), heads)] if len(heads) > 1 else []
    trials = [trial for trial, _ in seen]

    def top_1(reader: Reader, count: int) -> float:
        return reader.top_1(
            gallery, trials, unit(np.array([reader.read(heads[:count]).mean(axis=0) for _, heads in seen]))
        )

    curves = {each.name: {float(count): top_1(each, count) for count in _FRAMES} for each in readers[1:] if seen}
    return sweep(
        "Frames", f"{len(seen)} swapped clips, four frames a second.", "frames", {"clips": curves} if seen else {}
    )


def _distorted(gallery: Mapping[str, Image], trials: Sequence[Trial], readers: Sequence[Reader]) -> Section:
    trials, rng = trials[:: len(trials) // _DISTORTED_TRIALS + 1], default_rng(0)
    curves: dict[str, dict[str, dict[float, float]]] = {}
    for (name, distort), level in product(DISTORTIONS.items(), (0, *LEVELS)):
        changed = [replace(each, image=distort(each.image, level, rng)) for each in trials] if level else trials
        for reader in (readers[0], *readers[2:]):
            curves.setdefault(name, {}).setdefault(reader.name, {})[level] = reader.top_1(gallery, changed)
    return sweep("Distortions", f"On the aligned heads of {len(trials)} swaps.", "level", curves)


def _by_gender(
    sitters: Sequence[Sitter], synthesizer: SwapSynthesizer
) -> Iterator[tuple[str, tuple[Mapping[str, Image], Sequence[Trial]]]]:
    stated, rng = [each for each in sitters if each.gender], default_rng(0)
    groups = {
        gender: [each for each in stated if each.gender == gender]
        for gender in sorted({each.gender for each in stated})
    }
    for (one, drivers), (other, donors) in product(groups.items(), repeat=2):
        if trials := [each for kind in SYNTHESISED for each in synthesise(drivers, donors, kind, synthesizer, rng)]:
            yield f"{one} as {other}", (gallery_of(stated), trials)
