"""Taking figures, and printing them beside their targets."""

import ctypes
import os
import time
from pathlib import Path
from statistics import median


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def in_turns(rounds, **contenders):
    """Medians. The contenders take turns, so that a noisy moment falls on all of them."""
    samples = [[measure() for measure in contenders.values()] for _ in range(rounds)]
    return dict(zip(contenders, map(median, zip(*samples))))


def show(work, unit, figures):
    print(f"{work}: " + ", ".join(f"{name.replace('_', '-')} {figure:.4g} {unit}" for name, figure in figures.items()), flush=True)


def target(what, figure, at_least=0, at_most=float("inf")):
    wanted = f"at least {at_least}" if at_least else f"at most {at_most}"
    print(f"  {'met   ' if at_least <= figure <= at_most else 'MISSED'} {what}: {figure:.3g} ({wanted})", flush=True)


def resident_mib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def cpu_seconds(pid):
    """By the process's own clock, which also counts the threads that have ended."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def proportional_mib(pids):
    """Pages that several processes share count once in all."""
    lines = [line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def children_of(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def tree_of(pid):
    return [pid, *(descendant for child in children_of(pid) for descendant in tree_of(child))]


def watchdog_of(pid):
    return next(child for child in children_of(pid) if b"--watchdog" in Path(f"/proc/{child}/cmdline").read_bytes())
