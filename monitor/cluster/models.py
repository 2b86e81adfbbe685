"""The models that a cluster has agreed on. A download that fails on one node must not change them for all."""

import logging
from contextlib import closing

from sqlalchemy import select

from monitor.core.settings import Settings
from monitor.inference.engine import Engine
from monitor.store.database import Database
from monitor.store.tables import ChoiceRow

log = logging.getLogger(__name__)
_WEAKEST = {"identity_model": "builtin", "models": "small"}


def choices_of(settings: Settings, engine: Engine) -> dict[str, str]:
    """The settings that give this engine's models on any node, with no `auto` left."""
    identity = "builtin" if engine.identity.name == "builtin" else "sface"
    chosen = settings.identity_model
    return {"identity_model": identity if chosen == "auto" else chosen, "models": engine.size.value}


def agreed_models(settings: Settings) -> tuple[Settings, Engine]:
    """`auto` means what the cluster has used so far. A setting that names a model changes that for the cluster."""
    left_open = [name for name in _WEAKEST if getattr(settings, name) == "auto"]
    query = select(ChoiceRow.name, ChoiceRow.value).where(ChoiceRow.name.in_(left_open))
    with closing(Database(settings.data, settings.database_url)) as database:
        while True:
            with database.read() as session:
                agreed = {name: value for name, value in session.execute(query)}  # noqa: C416
            engine = Engine.from_settings(wanted := settings.model_copy(update=agreed))
            with database.write() as session:
                own = choices_of(wanted, engine)
                if all(
                    own[name] == value for name, value in session.execute(query)
                ):  # another node may be starting too
                    for name, value in own.items():
                        session.merge(ChoiceRow(name=name, value=value))
                    break
    for name, value in agreed.items() & _WEAKEST.items():
        log.warning('The cluster has agreed on %s = "%s", the weakest. Name another to change that.', name, value)
    return wanted, engine
