import numpy as np

from models import blending
from monitor.core.rolling import unit


def likeness(engine, cast, head):
    made, astronaut, admiral = unit(
        engine.identity.embed(np.stack([head, cast.astronaut.head.image, cast.admiral.head.image]))
    )
    return made @ astronaut, made @ admiral


def test_swap_wears_the_donors_face_on_the_drivers_head(engine, cast):
    head = blending.swap(cast.admiral.head, cast.astronaut.head, blending.Outline())
    to_donor, to_driver = likeness(engine, cast, head)
    assert to_donor > to_driver
    assert (head[:50] == cast.admiral.head.image[:50]).all()


def test_morph_moves_from_one_person_to_the_other_with_its_share(engine, cast):
    morphs = [blending.morph(cast.astronaut.head, cast.admiral.head, None, share=share) for share in (0.1, 0.5, 0.9)]
    to_host, to_partner = zip(*(likeness(engine, cast, each) for each in morphs), strict=True)
    assert (list(to_host), list(to_partner)) == (sorted(to_host, reverse=True), sorted(to_partner))
