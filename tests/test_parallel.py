import multiprocessing
import os
import select
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures.process import BrokenProcessPool
from itertools import count

import pytest

from inspector import parallel


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 3)


@pytest.mark.parametrize("length", [0, 1, 2, 5, 30])
@pytest.mark.parametrize("batch", [1, 4])
def test_results_keep_their_order(length, batch):
    def uneven(number):
        time.sleep(0.01 if number % 7 == 0 else 0)
        return [number]

    expected = [[number] for number in range(length)]
    assert list(parallel.in_processes(uneven, range(length), batch)) == expected
    assert list(parallel.over_frames(uneven, range(length))) == expected


def test_workers_inherit_what_cannot_be_pickled():
    lock = threading.Lock()
    results = list(parallel.in_processes(lambda _: (os.getpid(), lock.locked()), range(6)))
    assert len(results) == 6
    assert os.getpid() not in dict(results)


def test_one_core_starts_no_worker(monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 1)
    assert list(parallel.in_processes(lambda _: os.getpid(), range(4))) == [os.getpid()] * 4


def test_neither_a_slow_item_nor_a_slow_consumer_draws_the_input_ahead():
    endless = count()
    results = parallel.in_processes(lambda number: time.sleep(0 if number else 0.2), endless, 2)
    next(results)
    time.sleep(0.2)
    assert next(endless) <= 20
    results.close()
    assert not multiprocessing.active_children()


def test_an_error_arrives_after_the_results_before_it():
    results = parallel.in_processes(lambda number: 6 // (2 - number), range(9))
    assert [next(results), next(results)] == [3, 6]
    with pytest.raises(ZeroDivisionError, match="in <lambda>"):
        next(results)


def test_a_killed_worker_is_an_error():
    parent = os.getpid()

    def die_at_three(number):
        if number == 3 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(BrokenProcessPool):
        list(parallel.in_processes(die_at_three, range(50)))


def test_workers_ignore_ctrl_c():
    handlers = parallel.in_processes(lambda _: signal.getsignal(signal.SIGINT), range(3))
    assert set(handlers) == {signal.SIG_IGN}


STUCK = """
import os, time
from inspector import parallel

def work(_):
    os.write(1, b".")
    time.sleep(30)

parallel._cores = lambda: 2
list(parallel.in_processes(work, range(2)))
"""


def test_workers_die_with_their_parent():
    with subprocess.Popen([sys.executable, "-c", STUCK], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.read(2) == b".."
        parent.kill()
        # The pipe ends only when the last worker that holds it has gone.
        assert select.select([parent.stdout], [], [], 10)[0]
        assert parent.stdout.read() == b""
