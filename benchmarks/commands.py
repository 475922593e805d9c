"""Every command and its Python function, small and large, cold and warm, as a Markdown table.

Arguments choose commands, and a number replaces their sizes: `commands simulate 1000`.
"""

import compileall
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import bilby
import pandas as pd

import ccal
from benchmarks import baselines
from benchmarks.clocks import best_time, timed_command, timed_python
from benchmarks.inputs import EOS_COUNT, PRIORS, eos_set, random_posteriors

DISTINCT_FILES = 20
STUDY = "{{name: one, eos: 'spectral:{}', simulate: {{networks: ECC, eos: SLy, events: {}}}}}"
CALL_TWICE = """
import time
start = time.perf_counter()
import ccal
for to in ("first", "second"):
    {call}
    print(time.perf_counter() - start)
    start = time.perf_counter()
"""


@cache
def prepare(folder, count):
    """Inputs of `count` events, in a folder of that name."""
    (own := folder / str(count)).joinpath("bilby").mkdir(parents=True)
    tables = random_posteriors(count)
    events, eos = (
        ccal.ingest(tables, to=own / "events", **PRIORS),
        ccal.save(eos_set(), own / "eos"),
    )
    ccal.run(events, eos, to=own / "results")
    for i, table in enumerate(tables.values()):
        file = own / "bilby" / f"{i}.json"
        if i >= DISTINCT_FILES:
            file.hardlink_to(own / "bilby" / f"{i % DISTINCT_FILES}.json")
            continue
        columns = table | {f"other_{k}": table["redshift"] * k for k in range(1, 26)}
        priors = bilby.gw.prior.BNSPriorDict()
        result = bilby.result.Result(
            "one",
            str(own),
            posterior=pd.DataFrame(columns),
            priors=priors,
            search_parameter_keys=[],
        )
        result.save_to_file(str(file), outdir=str(file.parent))
    (own / "study.yaml").write_text(STUDY.format(EOS_COUNT, count))
    return own


def importing(*libraries):
    return timed_python("-c", f"import {', '.join(libraries)}")[0]


def with_bilby(folder, count):
    seconds = best_time(lambda: bilby.read_in_result(str(folder / "bilby" / "0.json")))
    return importing("bilby") + count * seconds


def with_lal(folder, count):
    return importing("lalsimulation") + count * baselines.lal_seconds_per_eos()


def with_kde(folder, count):
    return importing("scipy.stats") + count * EOS_COUNT * baselines.direct_seconds_per_pair()


def with_dynesty(folder, count):
    return count * baselines.dynesty_seconds_per_event("ECC")


def with_all_three(folder, count):
    return with_dynesty(folder, count) + with_lal(folder, EOS_COUNT) + with_kde(folder, count)


def with_script(script):
    return lambda folder, count: timed_python("-c", script, "results", cwd=folder)[0]


class Job(NamedTuple):
    command: str  # {n} is the size, and {to} a new path
    call: str  # `to` is a new path
    baseline: Callable[[Path, int], float]
    sizes: tuple[int, ...] = (1, 100, 1000)


RESULTS = "ccal.open_store('results')"
JOBS = {
    "ingest": Job("bilby --to {to}", "ccal.ingest('bilby', to=to)", with_bilby),
    "eos": Job(
        "spectral:{n} --to {to}",
        "ccal.load_eos('spectral:{n}', to=to)",
        with_lal,
        (1, EOS_COUNT, 10 * EOS_COUNT),
    ),
    "run": Job(
        "events --eos eos --to {to}",
        "ccal.run(ccal.open_store('events'), ccal.open_store('eos'), to=to)",
        with_kde,
    ),
    "combine": Job(
        "results --to {to}", f"ccal.combine({RESULTS}, to=to)", with_script(baselines.COMBINE)
    ),
    "summary": Job("results", f"ccal.summary({RESULTS})", with_script(baselines.SUMMARY)),
    "verify": Job("results", "ccal.verify('results')", with_script(baselines.VERIFY)),
    "report": Job(
        "results --to {to}.html",
        f"ccal.report({RESULTS}, to + '.html')",
        with_script(baselines.REPORT),
    ),
    "simulate": Job(
        "--network ECC --eos SLy --events {n} --to {to}",
        "ccal.simulate('ECC', 'SLy', events={n}, to=to)",
        with_dynesty,
        (1, 10, 100),
    ),
    "study": Job(
        "study.yaml --to {to}", "ccal.study('study.yaml', to)", with_all_three, (1, 10, 100)
    ),
    "demo": Job("--to {to}", "ccal.demo(to)", with_all_three, (12,)),
}


def worded(seconds):
    if seconds > 3600:
        return f"{seconds / 3600:,.0f} h"
    return f"{seconds:,.0f}" if seconds >= 10 else f"{seconds:.2g}"


def measure(name, size, folder):
    """A row of the table. Cold is with no kernel compiled, and warm is the next use."""
    job, outputs = JOBS[name], ("cold", "warm", "first", "second", "cache", "python-cache")
    (cold, _), (warm, memory) = (
        timed_command(
            name,
            *job.command.format(n=size, to=to).split(),
            cwd=folder,
            NUMBA_CACHE_DIR=str(folder / "cache"),
        )
        for to in outputs[:2]
    )
    script = CALL_TWICE.format(call=job.call.format(n=size))
    cache = str(folder / "python-cache")
    _, python_memory, printed = timed_python("-c", script, cwd=folder, NUMBA_CACHE_DIR=cache)
    for output in outputs:
        shutil.rmtree(folder / output, ignore_errors=True)
    ratio = (baseline := job.baseline(folder, size)) / warm
    cells = [f"`{name}`", f"{size:,}", worded(cold), worded(warm), f"{memory:.2f}"]
    cells += [*map(worded, map(float, printed.split())), f"{python_memory:.2f}", worded(baseline)]
    return [*cells, f"{float(f'{ratio:.2g}'):,g}"]


def main():
    bilby.core.utils.logger.setLevel("ERROR")
    compileall.compile_dir(Path(ccal.__file__).parent, quiet=1)  # as pip does
    sizes = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    print("| Command | Size | Cold | Warm | GB | Python, cold | Warm | GB | Baseline | Ratio |")
    print("|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in [word for word in sys.argv[1:] if word in JOBS] or JOBS:
            for size in sizes or JOBS[name].sizes:
                inputs = prepare(Path(folder), 1 if name == "eos" else size)
                print(f"| {' | '.join(measure(name, size, inputs))} |", flush=True)
    print(f"ccal --help: {min(timed_command('--help')[0] for _ in range(3)):.2f} s")


if __name__ == "__main__":
    main()
