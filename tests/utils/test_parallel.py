import os
import subprocess
import sys

import pytest

from goldilex.utils import parallel
from goldilex.utils.errors import GoldilexError

# Deliberately has no `if __name__ == "__main__"` guard.
SCRIPT = """
import itertools, os, time
from goldilex.utils import parallel

def get_worker_pid(_):
    return os.getpid()

parallel.count_usable_cores = lambda: 2
for _, pid in parallel.map_in_processes(get_worker_pid, itertools.count()):
    print(pid, flush=True)
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "count_usable_cores", lambda: 2)


def test_map_preserves_order_and_bounds_read_ahead():
    items = iter(range(100))
    results = parallel.map_in_processes(str, items)
    assert [next(results) for _ in range(10)] == [(index, str(index)) for index in range(10)]
    assert next(items) <= 10 + 3
    results.close()


def test_killed_worker_raises_error():
    with pytest.raises(GoldilexError, match="worker process was killed"):
        list(parallel.map_in_processes(os._exit, [1, 1]))


def test_workers_start_from_unguarded_script_and_exit_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as process:
        worker_pid = process.stdout.readline()
        process.kill()
        # The pipe closes only after every worker has exited.
        assert process.communicate(timeout=60)[0] == b""
    assert int(worker_pid) != process.pid
