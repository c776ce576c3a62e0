import itertools
import subprocess
import sys

from ultracker.media.workers import cores, thread_map


def test_thread_map_keeps_order_and_reads_little_ahead():
    numbers = itertools.count()
    assert list(itertools.islice(thread_map(str, numbers), 50)) == [str(n) for n in range(50)]
    assert next(numbers) <= 51 + 2 * cores()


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
