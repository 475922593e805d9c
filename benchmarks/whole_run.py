"""`ccal run` at the paper's size and at ten times that, start-up included, on all cores."""

import logging
import tempfile
from pathlib import Path

import ccal
from benchmarks.baselines import direct_seconds_per_pair
from benchmarks.clocks import report, timed_command
from benchmarks.inputs import EOS_COUNT, PRIORS, eos_set, random_posteriors

THREE_PRIORS = [
    word for name in ("pe", "uniform", "double-gaussian") for word in ("--mass-prior", name)
]


def main():
    logging.getLogger("ccal").setLevel("ERROR")  # these events are copies on purpose
    with tempfile.TemporaryDirectory() as name:
        folder, tables = Path(name), random_posteriors(900)
        ccal.save(eos_set(), folder / "eos")
        ccal.ingest({"one": tables["event-0"]}, to=folder / "1", **PRIORS)
        ccal.ingest(tables, to=folder / "900", **PRIORS)
        for copy in range(10):
            ccal.ingest(
                {f"{copy}-{key}": table for key, table in tables.items()},
                to=folder / "9000",
                **PRIORS,
            )

        def run(count, *options):
            stores = folder / str(count), "--eos", folder / "eos", "--to", folder / "results"
            return timed_command("run", *stores, "--overwrite", *options)

        run(1, *THREE_PRIORS, "--draws", 1)  # compile, if this is a fresh install
        for count, target in ((1, None), (900, 5000), (9000, None)):
            seconds, memory = run(count, *THREE_PRIORS)
            direct = direct_seconds_per_pair() * EOS_COUNT * count * 3
            report(
                f"ccal run, {count} events, 3 mass priors, {memory:.2f} GB", seconds, direct, target
            )
        for draws in (2_300_000, 23_000_000):
            seconds, memory = run(1, "--draws", draws)
            print(f"ccal run, 1 event, {draws:,} draws: {seconds:.3g} s, {memory:.2f} GB")


if __name__ == "__main__":
    main()
