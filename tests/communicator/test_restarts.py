from communicator.restarts import RestartLimits, Restarts


def obstacles(limits, times, exchange_count=1000, seconds_played=1):
    restarts = Restarts(limits)
    return [restarts.obstacle(now, exchange_count, seconds_played) for now in times]


def test_with_no_flags_crashes_between_real_play_never_end_the_run():
    assert not any(obstacles(RestartLimits(), range(1000)))
    assert not any(obstacles(RestartLimits(), range(1000), exchange_count=3, seconds_played=600))


def test_the_flags_hold_where_they_are_set():
    assert "--restarts-rate-limit-n" in obstacles(RestartLimits(2, 1, 60), [0, 59])[1]
    first, second, third = obstacles(RestartLimits(2, 1, 60), [0, 61, 999])
    assert first is second is None and "--max-lifetime-restarts" in third


def test_false_starts_are_paused_between_and_five_in_a_row_end_the_run():
    restarts, pauses = Restarts(RestartLimits()), []
    for exchange_count in (1, 0, 100, 0, 0, 0, 0):
        assert restarts.obstacle(0, exchange_count, 0) is None
        pauses.append(restarts.pause_seconds)
    assert pauses == [0.25, 0.75, 0, 0.25, 0.75, 1.75, 3.75]
    assert "5 times in a row" in restarts.obstacle(0, 0, 0)
