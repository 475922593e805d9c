"""`ccal run` from a thousand events to a year's worth, and over a million EoS.

Arguments are numbers of events: `python -m benchmarks.scale 100000` needs 20 GB of disk.
"""

import sys
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np

import ccal
from benchmarks.clocks import timed_command
from benchmarks.inputs import PRIORS, eos_set, random_posteriors
from ccal.datasets.labelling import labelled

DISTINCT, SAMPLES, EOS_COUNT = 250, 2500, 10_000


def repeated(dataset, dims, times):
    """Copies end to end under new names. Nothing in a run gains from their being alike."""
    arrays = {}
    for name, variable in dataset.variables.items():
        values, dim = variable.values, variable.dims[0]
        if name in dims:
            values = [f"{own}-{copy}" for copy in range(times) for own in values]
        elif dim in dims:
            is_bulk = dim == "sample" or (values.ndim > 1 and dim == "eos")
            values = np.concatenate([da.from_array(values, -1) if is_bulk else values] * times)
        arrays[name] = values
    if "sample_start" in arrays:
        arrays["sample_start"] = SAMPLES * np.arange(arrays["sample_start"].size)
    return labelled(dataset.attrs["ccal_kind"], arrays, fingerprint=str(times), conditioned_on=[])


def run(what, events, eos, to, *options):
    peaks = {}
    seconds, _ = timed_command(
        "run", events, "--eos", eos, "--to", to, "--overwrite", *options, peaks=peaks
    )
    client, *workers = peaks.values()
    memory = f"client and scheduler {client:.2f} GB, largest worker {max(workers):.2f} GB"
    print(f"{what}: {seconds:.1f} s; {memory}", flush=True)
    return seconds


def main():
    counts = [int(word) for word in sys.argv[1:]] or [1000, 10_000]
    events = ccal.ingest(random_posteriors(DISTINCT, SAMPLES), **PRIORS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ccal.save(eos_set(EOS_COUNT), folder / "eos")
        ccal.save(events.isel(event=[0]), folder / "one")
        inputs = folder / "eos", folder / "results"
        run("1 event", folder / "one", *inputs, "--workers", 2)  # compiles, if it must
        fixed = run("1 event", folder / "one", *inputs, "--workers", 2)
        for count in counts:
            many = folder / str(count)
            ccal.save(repeated(events, ("event", "sample"), count // DISTINCT), many)
            two = run(f"{count:,} events x {EOS_COUNT:,} EoS", many, *inputs, "--workers", 2)
            print(f"  {1000 * (two - fixed) / count:.2f} ms an event, after starting")
            if count == 10_000:
                seconds, memory = timed_command("report", inputs[1], "--to", folder / "page.html")
                size = (folder / "page.html").stat().st_size / 1e6
                print(f"  ccal report: {seconds:.1f} s, {memory:.2f} GB, a page of {size:.1f} MB")
                one = run("  on one worker", many, *inputs, "--workers", 1)
                print(f"  two workers are {one / two:.2f} times as fast")
        if 10_000 in counts:
            ccal.save(repeated(eos_set(EOS_COUNT), ("eos",), 100), folder / "million")
            run(
                "1 event x 1,000,000 EoS",
                folder / "one",
                folder / "million",
                inputs[1],
                "--workers",
                2,
            )


if __name__ == "__main__":
    main()
