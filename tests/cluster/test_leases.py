"""Actors of a plain class, on the tests' own Ray."""

import os
import signal
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from pregel.cluster import WorkerLost
from pregel.cluster.placement import Demand
from pregel.process import resources
from pregel.process.listener import Listener, Stopped
from pregel.settings import Settings
from tests.interfaces import until

pytestmark = pytest.mark.slow


def tally_class():
    class Tally:
        """It is local to a function so that it is pickled by value: actors cannot import the tests."""

        def __init__(self):
            self.total, self.resets, self.woken = 0, 0, threading.Event()

        def add(self, numbers, times=1):
            self.total += times * int(np.sum(numbers))
            return self.total

        def forward(self, peer, numbers):
            return peer.call(Tally.add, numbers).result()

        def sleep(self, words=""):
            print(words, end="")
            return self.woken.wait(60)

        def wake(self):
            self.woken.set()

        def fail(self, error):
            print("failing", file=sys.stderr)
            raise error

        def reset(self):
            self.total, self.resets = 0, self.resets + 1
            self.woken.clear()

        def count_resets(self):
            return self.resets

    return Tally


Tally = tally_class()


@pytest.fixture
def lease(ray_session):
    leases = []

    def take(count=2, **settings):
        leases.append(
            ray_session.lease(Tally, Demand(count, 8, False, None), Settings(**settings), Listener())
        )
        return leases[-1]

    yield take
    for taken in leases:
        taken.release(Tally.reset)


@pytest.mark.parametrize(
    ("demand", "actors", "cpus"),
    [
        (Demand(None, 99, False, None), {"a": 1, "b": 1}, {"a": 2, "b": 8}),
        (Demand(None, 1, False, None), {"b": 1}, {"b": 8}),
        (Demand(None, 99, False, 3), {"a": 1, "b": 1}, {"a": 2, "b": 3}),
        (Demand(None, 99, True, None), {"a": 2, "b": 8}, {"a": 2, "b": 8}),
        (Demand(None, 4, True, None), {"a": 1, "b": 3}, {"a": 1, "b": 3}),
        (Demand(2, 99, False, None), {"a": 1, "b": 1}, {"a": 2, "b": 8}),
        (Demand(20, 99, False, None), {"a": 4, "b": 16}, {"a": 2, "b": 8}),
    ],
)
def test_actors_spread_over_nodes_and_then_by_cores(demand, actors, cpus):
    assert demand.actors({"a": 2, "b": 8}) == actors
    assert demand.cpus({"a": 2, "b": 8}) == cpus


def test_actors_call_each_other_and_stay_warm_in_their_order(lease):
    first = lease()
    one, other = first.actors
    assert sum(host.cpus for host in first.hosts) == max(resources.local_cpus(), 2)
    assert 0 < first.free_memory[first.hosts[0].node] <= psutil.virtual_memory().total
    assert one.call(Tally.forward, other, np.arange(100_000)).result() == 99_999 * 50_000
    assert first.gather([one.call(Tally.add, [2], times=3)], Listener()) == [6]
    resets = one.call(Tally.count_resets).result()
    first.release(Tally.reset)

    second = lease()
    assert second.hosts == first.hosts
    assert second.actors[0].call(Tally.count_resets).result() == resets + 1
    with pytest.raises(WorkerLost, match="gone on to another job"):
        other.call(Tally.add, [1]).result()
    second.release(Tally.reset)
    assert lease(None).hosts == [first.hosts[0]._replace(cpus=resources.local_cpus())]


def test_an_actor_answers_and_its_output_is_shown_during_a_long_call(lease, capsys):
    taken = lease(1)
    sleeping = taken.actors[0].call(Tally.sleep, "zzz")
    assert not sleeping.done(0.01)

    class WakingOnceHeard(Listener):
        def check(self):
            if capsys.readouterr().out == "zzz":
                taken.actors[0].call(Tally.wake)

    assert taken.gather([sleeping], WakingOnceHeard()) == [True]


def test_a_barrier_raises_an_actors_own_error_while_another_still_runs(lease, capsys):
    taken = lease()
    one, other = taken.actors
    with pytest.raises(KeyError) as raised:
        taken.gather([one.call(Tally.sleep), other.call(Tally.fail, KeyError("k"))], Listener())
    assert (type(raised.value), raised.value.args) == (KeyError, ("k",))
    assert capsys.readouterr().err == "failing\n"
    one.call(Tally.wake)


def test_a_barrier_notices_cancellation_and_an_idle_actors_death(lease):
    taken = lease()
    sleeping = taken.actors[0].call(Tally.sleep)

    class Cancelling(Listener):
        def check(self):
            raise Stopped

    with pytest.raises(Stopped):
        taken.gather([sleeping], Cancelling())
    os.kill(taken.hosts[1].pid, signal.SIGKILL)
    with pytest.raises(WorkerLost, match=f"worker {taken.hosts[1].pid} at 127.0.0.1 died: .* killed"):
        taken.gather([sleeping], Listener())
    taken.release(Tally.reset)
    until(lambda: not psutil.pid_exists(taken.hosts[0].pid), 15)
    assert not {host.pid for host in lease(1).hosts} & {host.pid for host in taken.hosts}


def test_a_frozen_actor_is_killed(lease):
    taken = lease(1, frozen_seconds=0.2)
    os.kill(taken.hosts[0].pid, signal.SIGSTOP)
    time.sleep(0.05)
    with pytest.raises(WorkerLost, match="was frozen: it neither"):
        taken.gather([taken.actors[0].call(Tally.add, [1])], Listener())
