from monitor.pipeline.load import Clocks, LoadMonitor


def strained(use, *, cores=1, loop=0.0, wait_s=0.0, strain=None, start_s=0):
    strain = strain or LoadMonitor(cores)
    for step in range(start_s, start_s + 10):
        strain.measure(Clocks(step, use * step, loop * step), wait_s)
    return strain


def test_full_processors_a_full_event_loop_or_waiting_frames_each_refuse_and_ease():
    full = [strained(0.9), strained(1, cores=8, loop=0.9), strained(0.1, wait_s=0.6)]
    assert [(each.has_room(10), each.is_eased, each.has_room(3)) for each in full] == [(False, True, True)] * 3
    assert (strained(0.9, cores=2).has_room(10), strained(0.5).is_eased) == (True, False)


def test_rush_is_refused_before_its_cost_can_be_measured():
    strain, streams = strained(0.4), 5
    while strain.has_room(streams):
        strain.admitted(9)
        streams += 1
    assert 8 <= streams <= 14


def test_easing_ends_only_well_below_where_it_began():
    strain = strained(0.9)
    for step, use, is_eased in ((10, 0.7, True), (11, 0.7, True), (12, 0.7, True), (20, 0.1, False)):
        strain.measure(Clocks(step, strain._last.process_s + use * (step - strain._last.wall_s), 0), 0)
        assert strain.is_eased == is_eased
