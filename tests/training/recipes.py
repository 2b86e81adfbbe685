"""The shipped recipes, cut to a few steps."""

from dataclasses import replace

from tests.conftest import ROOT
from training.loop import Machine
from training.recipe import read_recipe

MACHINE = Machine("cpu", workers=0)


def tiny(name, **changes):
    steps = 60 if name in ("generator", "cleaner") else 10  # these start from nothing
    return replace(read_recipe(ROOT / f"config/recipes/{name}.toml"), **{"steps": steps, "groups": 2} | changes)
