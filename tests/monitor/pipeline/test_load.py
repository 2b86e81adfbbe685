from monitor.pipeline.load import Clocks, LoadMonitor


def measured(use, *, cores=1, loop=0.0, wait_s=0.0, load=None, start_s=0):
    load = load or LoadMonitor(cores)
    for step in range(start_s, start_s + 10):
        load.measure(Clocks(step, use * step, loop * step), wait_s)
    return load


def test_full_processors_a_full_event_loop_or_waiting_frames_each_refuse_and_ease():
    full = [measured(0.9), measured(1, cores=8, loop=0.9), measured(0.1, wait_s=0.6)]
    assert [(each.has_room(10), each.is_eased, each.has_room(3)) for each in full] == [(False, True, True)] * 3
    assert (measured(0.9, cores=2).has_room(10), measured(0.5).is_eased) == (True, False)


def test_rush_is_refused_before_its_cost_can_be_measured():
    load, streams = measured(0.4), 5
    while load.has_room(streams):
        load.admitted(9)
        streams += 1
    assert 8 <= streams <= 14


def test_easing_ends_only_well_below_where_it_began():
    load = measured(0.9)
    for step, use, is_eased in ((10, 0.7, True), (11, 0.7, True), (12, 0.7, True), (20, 0.1, False)):
        load.measure(Clocks(step, load._last.process_s + use * (step - load._last.wall_s), 0), 0)
        assert load.is_eased == is_eased
