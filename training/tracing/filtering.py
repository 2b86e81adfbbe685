"""How often the product's own limits name, or link, the right driver and the wrong one."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.metrics import roc_curve

from models.arrays import Floats, Image
from monitor.core.verdicts import Verdict
from monitor.evaluation.statistics import share
from monitor.inference.engine import Engine
from monitor.tracing.suspects import Suspect
from monitor.tracing.watchlist import Watchlist
from training.report import Section, as_label, panels, percent, with_legend
from training.tracing.ranking import Reader
from training.tracing.trials import Trial

COLUMNS = ("driver named", "someone else named", "anyone named, driver absent")


def naming(engine: Engine, entries: Sequence[tuple[str, Floats]], suspects: Sequence[tuple[str, Suspect]]) -> list[str]:
    """The shares of `COLUMNS`. Each suspect comes with its driver's name."""
    watchlist, outcomes = Watchlist(engine.tracer, engine.limits.rates.false_trace, entries), []
    for driver, suspect in suspects:
        present, absent = (
            [lead.person for lead in watchlist.trace(suspect, without) if lead.match] for without in ((), (driver,))
        )
        outcomes.append((present == [driver], present not in ([], [driver]), bool(absent)))
    drivers = [driver for driver, _ in suspects]
    return [percent(share([each[at] for each in outcomes], drivers)) for at in range(len(COLUMNS))]


def _linking(engine: Engine, suspects: Sequence[tuple[str, Suspect]]) -> list[str]:
    """Each later swap of a driver is looked up among the first swaps of them all."""
    first = {name: each.embedding for name, each in reversed(suspects)}
    later = [(name, Suspect(each.embedding, 1)) for name, each in suspects if each.embedding is not first[name]]
    return naming(engine, list(first.items()), later)[::2]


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
                    Verdict.SWAP,
                ),
            )
            for each in trials
        ]
        entries = list(zip(gallery, tracer.read(list(gallery.values())), strict=True))
        rows.append((name, *naming(engine, entries, suspects), *_linking(engine, suspects)))
    grid[0].set_ylabel("driver present and let through, %")
    columns = ("", *COLUMNS, "linked to own driver", "linked, driver absent")
    return Section("The filter", "At the calibrated limit, from one frame.", columns, rows, with_legend(figure))
