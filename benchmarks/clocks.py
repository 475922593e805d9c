"""Time functions and whole processes, and report a time beside its baseline."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil


def best_time(function, repeats=3):
    """Seconds, after one call that loads compiled code and warms caches."""
    function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def report(what, ours, baseline, target=None):
    ratio = f"{baseline / ours:,.1f} times" + (f" (target {target:,})" if target else "")
    print(f"{what}: {ours:.3g} s against {baseline:.3g} s, {ratio}", flush=True)


def timed_python(*arguments, peaks=None, cwd=None, **environment):
    """Seconds for a Python process, the peak memory of it and its children in GB, and its output.

    `peaks` is filled with the memory of each process, the first one first.
    """
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    while True:
        try:
            printed, errors = process.communicate(timeout=0.2)
            break
        except subprocess.TimeoutExpired:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                now = {member.pid: member.memory_info().rss / 1e9 for member in family}
                peak = max(peak, sum(now.values()))
                if peaks is not None:
                    peaks |= {pid: max(size, peaks.get(pid, 0)) for pid, size in now.items()}
    if process.returncode:
        sys.exit(errors)
    return time.perf_counter() - start, peak, printed


def timed_command(*arguments, **options):
    """Seconds and peak memory for a whole ccal command."""
    return timed_python("-m", "ccal", *arguments, **options)[:2]
