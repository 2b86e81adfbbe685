"""How often the product's own limits name, or link, the right driver and the wrong one."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.metrics import roc_curve

from models.arrays import Floats, Image
from monitor.evaluation.statistics import share
from monitor.inference.engine import Engine
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Lead, Watchlist, is_same_driver
from training.report import Section, as_label, panels, percent, with_legend
from training.tracing.ranking import Reader
from training.tracing.trials import Trial

COLUMNS = ("driver named", "someone else named", "anyone named, driver absent")


def naming(engine: Engine, entries: Sequence[tuple[str, Floats]], suspects: Sequence[tuple[str, Suspect]]) -> list[str]:
    """The shares of `COLUMNS`. Each suspect comes with its driver's name."""

    def named(leads: list[Lead]) -> str | None:
        return leads[0].person if leads and leads[0].match else None

    drivers = [driver for driver, _ in suspects]
    lists = {
        absent: Watchlist(
            engine.tracer, engine.limits.rates.false_trace, [each for each in entries if each[0] != absent]
        )
        for absent in {None, *drivers}
    }
    found = [(driver, named(lists[None].trace(each)), named(lists[driver].trace(each))) for driver, each in suspects]
    outcomes = zip(
        *((name == driver, name not in (None, driver), bool(other)) for driver, name, other in found), strict=True
    )
    return [percent(share(hits, drivers)) for hits in outcomes]


def _wrong_and_right_links(engine: Engine, suspects: Sequence[tuple[str, Suspect]]) -> list[str]:
    """Each later swap of a driver is looked up among the first swaps of them all."""
    tracer, first, later = engine.tracer, dict[str, Floats](), []
    for name, each in suspects:
        driver = tracer.disentangle(each.embedding, each.reference)
        if first.setdefault(name, driver) is not driver:
            later.append((name, driver))
    allowed = engine.limits.rates.false_trace / len(first)
    links = [
        {other for other, known in first.items() if is_same_driver(driver, known, 1, tracer.bystanders, allowed)}
        for _, driver in later
    ]
    names = [name for name, _ in later]
    right = [name in own for name, own in zip(names, links, strict=True)]
    wrong = [bool(own - {name}) for name, own in zip(names, links, strict=True)]
    return [percent(share(right, names)), percent(share(wrong, names))]


def filter_section(
    engine: Engine, readers: Sequence[Reader], sets: Mapping[str, tuple[Mapping[str, Image], Sequence[Trial]]]
) -> Section:
    figure, grid = panels(list(sets))
    rows, tracer = [], readers[0]
    for axes, (name, (gallery, trials)) in zip(grid, sets.items(), strict=True):
        is_own = np.array([each.driver for each in trials])[:, None] == np.array(list(gallery))
        for reader in readers:
            cosines = reader.cosines(gallery, trials)
            best = np.concatenate([cosines.max(axis=1), np.where(is_own, -1, cosines).max(axis=1)])
            passed, kept, _ = roc_curve(np.arange(len(best)) < len(trials), best)
            axes.plot(100 * passed, 100 * kept, label=as_label(reader.name))
        axes.set(xlabel="driver absent and let through, %")
        suspects = [
            (
                each.driver,
                Suspect(
                    tracer.read([each.image])[0],
                    1,
                    (),
                    each.worn,
                    None if each.reference is None else tracer.read([each.reference])[0],
                ),
            )
            for each in trials
        ]
        entries = list(zip(gallery, tracer.read(list(gallery.values())), strict=True))
        rows.append((name, *naming(engine, entries, suspects), *_wrong_and_right_links(engine, suspects)))
    grid[0].set_ylabel("driver present and let through, %")
    columns = ("", *COLUMNS, "linked to own driver", "linked to another")
    return Section("The filter", "At the calibrated limit, from one frame.", columns, rows, with_legend(figure))
