import itertools
import subprocess
import sys
import threading

import pytest

from ultracker.media.workers import cores, thread_map


def test_thread_map_keeps_order_and_reads_little_ahead():
    numbers = itertools.count()
    assert list(itertools.islice(thread_map(str, numbers), 50)) == [str(n) for n in range(50)]
    assert next(numbers) <= 51 + 2 * cores()


def test_calls_divide_the_cores(monkeypatch):
    monkeypatch.setattr("ultracker.media.workers.process_cores", lambda: 8)
    assert set(thread_map(lambda _: cores(), range(9))) == {1}
    assert set(thread_map(lambda _: cores(), range(9), threads=2)) == {4}
    assert cores() == 8


def test_giving_up_a_map_ends_the_maps_within_it():
    def call(number):
        if number == 0:
            assert begun.wait(10)
            raise ValueError("the first call fails")
        for _ in thread_map(str, itertools.count()):
            begun.set()

    begun = threading.Event()
    with pytest.raises(ValueError, match="first call"):
        list(thread_map(call, range(2), threads=2))


def test_workers_die_with_their_parent():
    script = """
import os, time
from ultracker.media.workers import process_pool
pool = process_pool(1)
print(pool.submit(os.getpid).result(), flush=True)
pool.submit(time.sleep, 600).result()
"""
    parent = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
    assert int(parent.stdout.readline()) != parent.pid
    parent.kill()
    parent.communicate(timeout=60)  # the pipe closes only once the worker, which shares it, is gone
