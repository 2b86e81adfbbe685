"""Fits the tracer's cohort and its open-set limit, by searching lists of validation people that lack the driver."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng
from sklearn.cluster import KMeans

from models.arrays import Floats, Integers
from models.catalogue import Size
from monitor.core.rolling import unit
from monitor.inference.tracer import BestEntry, TracerCalibration, driver_id, tracer_calibration_file
from training.calibration.curves import fit_survival_curve
from training.calibration.validation import Sample, ValidationSet

_MOST_CENTRES, _PEOPLE_A_CENTRE, _LEAST_IN_A_CENTRE = 64, 12, 5
_LEAST_IN_A_GROUP = 8
_LENGTHS, _SEARCHES = (1, 3, 10, 1000), 2500
_SEARCHES_THAT_AGREE = 3  # they share their pictures, so rates below 3% are extrapolated


def mean_embeddings(samples: Sequence[Sample], drivers: Floats) -> Floats:
    """`drivers` has a row for each head."""
    return unit(np.array([unit(drivers[each.heads]).mean(axis=0) for each in samples]))


def cohort_of(people: Floats) -> Floats:
    """The centres of clusters of people. Small clusters are left out, so that no centre is anyone's own embedding."""
    if len(people) < _LEAST_IN_A_CENTRE:
        return people[:0]
    count = int(np.clip(len(people) // _PEOPLE_A_CENTRE, 1, _MOST_CENTRES))
    clusters = KMeans(count, n_init=1, random_state=0).fit(people)
    return unit(clusters.cluster_centers_[np.bincount(clusters.labels_, minlength=count) >= _LEAST_IN_A_CENTRE])


class _People:
    """Those who have a reference. They go by their numbers, and their samples by their rows."""

    def __init__(self, samples: Sequence[Sample], drivers: Floats) -> None:
        self.names = sorted({each.person for each in samples if each.is_reference and not each.forgery})
        numbers = {name: number for number, name in enumerate(self.names)}
        samples = [each for each in samples if each.person in numbers]
        self.embeddings = mean_embeddings(samples, drivers)
        self.driver = np.array([numbers[each.person] for each in samples])
        self.is_photo = np.array([each.is_reference and not each.forgery for each in samples])
        self.is_call = np.array([not each.is_reference for each in samples])
        # A morph's second contributor is no false match. The owner of a swap's face is one.
        self.second = np.array([numbers.get(each.other, -1) if each.is_reference else -1 for each in samples])
        self.means = unit(np.array([self.embeddings[self.driver == each].mean(axis=0) for each in numbers.values()]))

    def groups(self) -> list[Integers]:
        """Strangers from one camera or studio look more alike, so each source is searched apart, or else each half."""
        sources = np.array([name.partition(":")[0] for name in self.names])
        groups = [np.flatnonzero(sources == each) for each in np.unique(sources)]
        if len(groups := [each for each in groups if len(each) >= _LEAST_IN_A_GROUP]) > 1:
            return groups
        return np.array_split(np.arange(len(sources)), 2 if len(sources) >= _LEAST_IN_A_GROUP else 1)

    def searches(self, group: Integers, is_listed: Floats, length: int, rng: Generator) -> Iterator[BestEntry]:
        """Of calls and morphs, in lists of at most `length` other people of the group, with one sample a person."""
        is_inside = np.isin(self.driver, group)
        rows = np.flatnonzero(is_listed & is_inside)
        rows = rows[np.argsort(self.driver[rows])]
        people, first, counts = np.unique(self.driver[rows], return_index=True, return_counts=True)
        for query in rng.choice(np.flatnonzero(is_inside & ~self.is_photo), _SEARCHES):
            strangers = np.flatnonzero((people != self.driver[query]) & (people != self.second[query]))
            if not len(listed := rng.permutation(strangers)[:length]):
                continue
            entries, own = self.embeddings[rows[first[listed] + rng.integers(counts[listed])]], self.embeddings[query]
            best = (entries @ own).argmax()
            rivals = (np.delete(entries @ each, best).tolist() for each in (own, entries[best]))
            yield BestEntry(own, entries[best], *rivals)


def calibrate_tracer(validation: ValidationSet, drivers: Floats, weights: Path, size: Size) -> TracerCalibration:
    """Writes it into `weights`. `drivers` has the driver network's output for each validation head.

    The curve is the worst over the groups, over the lengths, and over lists of photos, as a watchlist is, and of
    calls, as earlier incidents are. A group is scored with a cohort that lacks it, as it will lack a user's cameras.
    """
    people, rng, curves = _People(validation.samples, drivers), default_rng(0), []
    for group in people.groups():
        cohort = cohort_of(np.delete(people.means, group, axis=0))
        lengths = sorted({min(each, len(group) - 1) for each in _LENGTHS})
        for is_listed, length in product((people.is_photo, people.is_call), lengths):
            if scores := [each.score(cohort) for each in people.searches(group, is_listed, length, rng)]:
                curves.append(fit_survival_curve(np.array(scores), people_agree=_SEARCHES_THAT_AGREE))
    worst = replace(curves[0], scores=tuple(np.max([each.scores for each in curves], axis=0).tolist()))
    centres = tuple(map(tuple, cohort_of(people.means).astype(float).round(3).tolist()))
    calibration = TracerCalibration(driver_id(weights, size), centres, worst)
    tracer_calibration_file(weights, size).write_text(json.dumps(asdict(calibration), separators=(",", ":")) + "\n")
    return calibration
