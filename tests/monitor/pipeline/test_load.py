from monitor.pipeline.load import Clocks, LoadMonitor


class Measured(LoadMonitor):
    clocks = Clocks(0, 0, 0)

    def after(self, seconds, use, *, loop=0.0, wait_s=0.0, streams=10, newcomers=0):
        for _ in range(round(2 * seconds)):
            last = self.clocks
            self.clocks = Clocks(last.wall_s + 0.5, last.process_s + use / 2, last.loop_s + loop / 2)
            self.measure(self.clocks, wait_s, streams=streams, newcomers=newcomers)
        return self


def admitted_in_a_rush(load, settled):
    """Two join each second, and their examinations take all of the processor."""
    streams = settled
    while load.has_room(streams):
        streams += 1
        load.after(0.5, 1, streams=streams, newcomers=streams - settled)
    return streams


def test_full_processors_a_full_event_loop_or_waiting_frames_each_refuse_and_ease():
    full = [Measured(1).after(10, 0.9), Measured(8).after(10, 1, loop=0.9), Measured(1).after(10, 0.1, wait_s=0.6)]
    assert [(each.has_room(10), each.is_eased, each.has_room(3)) for each in full] == [(False, True, True)] * 3
    assert (Measured(2).after(10, 0.9).has_room(10), Measured(1).after(10, 0.5).is_eased) == (True, False)


def test_newcomers_first_seconds_are_no_lasting_load():
    load = Measured(1).after(10, 0.9, streams=0)  # as while it starts, or enrols someone
    assert 15 <= admitted_in_a_rush(load, 0) <= 20
    assert load.lasting_level < 0.5 < load.level


def test_rush_is_refused_by_what_settled_streams_cost():
    assert admitted_in_a_rush(Measured(1).after(10, 0.4, streams=5), 5) == 10


def test_one_newcomer_does_not_hide_that_the_others_have_grown_costly():
    assert not Measured(1).after(10, 0.2).after(10, 1, wait_s=0.6, newcomers=1).has_room(10)


def test_easing_ends_only_well_below_where_it_began():
    load = Measured(1).after(10, 0.9)
    assert [load.after(5, use).is_eased for use in (0.7, 0.1)] == [True, False]
