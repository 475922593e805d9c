"""The commands and their options. Heavy libraries are imported only once a command runs."""

import atexit
import gc
import sys
from typing import Annotated

import typer
from typer import Argument, Option

from ccal.cli.where import Where, computes
from ccal.errors import CcalError
from ccal.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a store with other contents.")]
Exclude = Annotated[list[str] | None, Option(metavar="EVENT", help="Leave one out. Repeatable.")]
AnyStore = Annotated[str, Argument(metavar="STORE", help="Any store that ccal wrote.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of the random draws.")]


def _to(contents: str) -> typer.models.OptionInfo:
    return Option(metavar="STORE", help=f"The store of {contents} to write.")  # type: ignore[no-any-return]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ccal {__version__}")
        raise typer.Exit


@app.callback(epilog="Example: ccal demo. Each command has its own --help.")
def _ccal(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Neutron-star radii and EoS evidences from gravitational-wave posteriors."""


@app.command(epilog="Example: ccal demo --to stores/demo")
def demo(
    to: Annotated[str, Option(metavar="FOLDER", help="Where its stores go.")] = "stores/demo",
) -> None:
    """Simulate twelve mergers and recover their radii, offline."""
    from ccal.cli import commands

    commands.demo(to)


@app.command(epilog="Example: ccal ingest GW170817.dat --tidal-prior components")
@computes
def ingest(
    paths: Annotated[
        list[str] | None, Argument(metavar="PATH...", help="Files, folders, globs or URLs.")
    ] = None,
    to: Annotated[str, _to("events")] = "stores/events.zarr",
    tidal_prior: Annotated[
        str | None, Option(metavar="components|tilde|tilde-positive", help="The PE's tidal prior.")
    ] = None,
    pe_mass_prior: Annotated[
        str | None,
        Option(metavar="components|chirp-q", help="The PE's mass prior, for reweighting."),
    ] = None,
    frame: Annotated[
        str | None, Option(metavar="source|detector", help="The frame of unlabelled masses.")
    ] = None,
    redshift: Annotated[float | None, Option(metavar="Z", help="The host's redshift.")] = None,
    cosmology: Annotated[
        str | None, Option(metavar="NAME|H0,Om0", help="For redshifts. [default: Planck15]")
    ] = None,
    lambda_1_max: Annotated[float | None, Option(help="The PE's bound on Lambda1.")] = None,
    lambda_2_max: Annotated[float | None, Option(help="The PE's bound on Lambda2.")] = None,
    delta_lambda_max: Annotated[
        float | None, Option(help="The PE's bound on |delta-Lambda-tilde|.")
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="NAME,...", help="Names for unnamed columns; _ skips one.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="The analysis to read, where a file has several.")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="EVENT", help="A name in place of the file's.")
    ] = None,
    manifest: Annotated[
        str | None, Option(metavar="FILE", help="Files and their settings, as CSV or YAML.")
    ] = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Ingest the good files anyway.")] = False,
    *,
    where: Where,
) -> None:
    """Add posteriors to a store of events."""
    from ccal.cli import commands

    commands.ingest(
        paths or [],
        to,
        where,
        tidal_prior=tidal_prior,
        pe_mass_prior=pe_mass_prior,
        frame=frame,
        redshift=redshift,
        cosmology=cosmology,
        lambda_1_max=lambda_1_max,
        lambda_2_max=lambda_2_max,
        delta_lambda_max=delta_lambda_max,
        columns=columns and [name.strip() for name in columns.split(",")],
        label=label,
        name=name,
        manifest=manifest,
        skip_bad=skip_bad,
    )


@app.command(epilog="Example: ccal eos spectral:5000 SLy my_tables/")
@computes
def eos(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="Names, spectral:N, polytrope:N, lvc-gw170817, files, folders or archives.",
        ),
    ],
    to: Annotated[str, _to("EoS")] = "stores/eos.zarr",
    seed: Seed = 0,
    conditioned_on: Annotated[
        list[str] | None, Option(metavar="EVENT", help="An event already used to choose the set.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    where: Where,
) -> None:
    """Solve or read a set of equations of state."""
    from ccal.cli import commands

    commands.eos(
        sources, to, where, overwrite=overwrite, seed=seed, conditioned_on=conditioned_on or ()
    )


@app.command(epilog="Example: ccal run stores/events.zarr --eos stores/eos.zarr --draws 10000")
@computes
def run(
    events: Annotated[str, Argument(metavar="EVENTS", help="A store from `ccal ingest`.")],
    eos: Annotated[str, Option(metavar="STORE", help="A store from `ccal eos`.")],
    to: Annotated[str, _to("results")] = "stores/results.zarr",
    mass_prior: Annotated[
        list[str] | None,
        Option(metavar="pe|uniform|double-gaussian|FILE", help="Repeatable. [default: pe]"),
    ] = None,
    method: Annotated[
        str, Option(metavar="default|paper|components", help="The estimator.")
    ] = "default",
    eos_prior: Annotated[
        str, Option(metavar="equal|flat-radius|FILE", help="Weights over the EoS set.")
    ] = "equal",
    draws: Annotated[int, Option(min=0, metavar="N", help="Joint samples for each event.")] = 0,
    seed: Seed = 0,
    exclude: Exclude = None,
    overwrite: Overwrite = False,
    *,
    where: Where,
) -> None:
    """Compute the evidence matrix and the radii."""
    from ccal.cli import commands

    commands.run(
        events,
        eos,
        to,
        where,
        overwrite,
        exclude or [],
        mass_prior=mass_prior or "pe",
        method=method,
        eos_prior=eos_prior,
        draws=draws,
        seed=seed,
    )


@app.command(epilog="Example: ccal combine stores/results.zarr --pulsar 2.08,0.07 --refine")
@computes
def combine(
    results: Annotated[
        list[str], Argument(metavar="RESULTS...", help="Stores from `ccal run`, on one EoS set.")
    ],
    to: Annotated[str, _to("the joint posterior")] = "stores/joint.zarr",
    nicer: Annotated[
        list[str] | None, Option(metavar="FILE", help="A pulsar's mass-radius samples. Repeatable.")
    ] = None,
    pulsar: Annotated[
        list[str] | None, Option(metavar="MASS,SIGMA", help="A pulsar's mass. Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="EVENT", help="A name or a pattern to keep. Repeatable.")
    ] = None,
    exclude: Exclude = None,
    mass_prior: Annotated[
        list[str] | None, Option(metavar="NAME|FILE", help="Repeatable. [default: all in common]")
    ] = None,
    refine: Annotated[bool, Option("--refine", help="Draw EoS until 1,000 are effective.")] = False,
    renormalise: Annotated[
        str | None,
        Option(metavar="NETWORK", help="Renormalise the population, as this network selects it."),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="SNR", help="For --renormalise. [default: as simulated]")
    ] = None,
    max_distance: Annotated[
        float | None, Option(metavar="MPC", help="For --renormalise. [default: as simulated]")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    *,
    where: Where,
) -> None:
    """Multiply events and pulsars into one posterior on the EoS."""
    from ccal.cli import commands

    detection = {"network": renormalise, "threshold": threshold, "max_distance": max_distance}
    commands.combine(
        results,
        to,
        where,
        overwrite,
        {name: value for name, value in detection.items() if value is not None},
        nicer=nicer or (),
        pulsars=pulsar or (),
        only=only or (),
        exclude=exclude or (),
        mass_prior=mass_prior,
        refine=refine,
        seed=seed,
    )


@app.command(epilog="Example: ccal simulate --network ECC --eos SLy --events 20")
@computes
def simulate(
    network: Annotated[str, Option(metavar="O5|A#|ECC|FILE", help="The detectors.")],
    eos: Annotated[
        str | None, Option(metavar="SOURCE", help="The true EoS: a name, a file or a store.")
    ] = None,
    member: Annotated[
        str | None, Option(metavar="NAME", help="Which EoS, if the source has several.")
    ] = None,
    events: Annotated[
        int | None, Option(metavar="N", help="Binaries, detected or not. [default: 100]")
    ] = None,
    injections: Annotated[
        str | None, Option(metavar="FILE", help="A table of your own binaries.")
    ] = None,
    frame: Annotated[
        str | None, Option(metavar="source|detector", help="The frame of its unlabelled masses.")
    ] = None,
    threshold: Annotated[float, Option(metavar="SNR", help="The network SNR to detect.")] = 10.0,
    sampler: Annotated[
        str, Option(metavar="fast|dynesty", help="A second an event, or hours.")
    ] = "fast",
    noise: Annotated[str, Option(metavar="zero|gaussian", help="Gaussian needs dynesty.")] = "zero",
    nlive: Annotated[int | None, Option(metavar="N", help="For dynesty. [default: 1024]")] = None,
    naccept: Annotated[int | None, Option(metavar="N", help="For dynesty. [default: 60]")] = None,
    walks: Annotated[int | None, Option(metavar="N", help="For dynesty. [default: 100]")] = None,
    maxmcmc: Annotated[int | None, Option(metavar="N", help="For dynesty. [default: 5000]")] = None,
    to: Annotated[str, _to("events")] = "stores/events.zarr",
    posteriors: Annotated[
        str | None, Option(metavar="FOLDER", help="Keep each event's whole posterior here.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    *,
    where: Where,
) -> None:
    """Simulate binaries, detect them and estimate their parameters."""
    from ccal.cli import commands

    dynesty = {"nlive": nlive, "naccept": naccept, "walks": walks, "maxmcmc": maxmcmc}
    commands.simulate(
        to,
        where,
        network=network,
        eos=eos,
        member=member,
        events=events,
        injections=injections,
        frame=frame,
        threshold=threshold,
        sampler=sampler,
        noise=noise,
        dynesty={name: value for name, value in dynesty.items() if value is not None},
        posteriors=posteriors,
        seed=seed,
        overwrite=overwrite,
    )


@app.command(epilog="Example: ccal study pipelines/paper.yaml --to stores/paper")
@computes
def study(
    pipeline: Annotated[
        str,
        Argument(metavar="PIPELINE.yaml", help="What to simulate or read, and how to analyse it."),
    ],
    to: Annotated[
        str, Option(metavar="FOLDER", help="Where its stores and figures go.")
    ] = "stores/study",
    eos: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="In place of the file's EoS set. Repeatable."),
    ] = None,
    data: Annotated[
        str | None, Option(metavar="FOLDER", help="Where its posteriors are. [default: beside it]")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a study of another name.")
    ] = False,
    *,
    where: Where,
) -> None:
    """Run a whole study, redoing only what changed."""
    from ccal.cli import commands

    commands.study(pipeline, to, where, eos=eos, data=data, overwrite=overwrite)


@app.command(epilog="Example: ccal summary stores/results.zarr --csv > radii.csv")
def summary(
    store: AnyStore,
    csv: Annotated[bool, Option("--csv", help="Print every row and column as CSV.")] = False,
    bayes: Annotated[
        bool, Option("--bayes", help="Rank the EoS of results or of a joint store.")
    ] = False,
    events: Annotated[
        bool, Option("--events", help="List a joint store's radii and pulls.")
    ] = False,
    mass_prior: Annotated[
        str | None, Option(metavar="NAME", help="For --bayes. [default: the first]")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="EOS", help="For --bayes. [default: the best]")
    ] = None,
    exclude: Exclude = None,
) -> None:
    """Print a table of what a store holds."""
    from ccal.cli import commands

    commands.summary(
        store, csv, bayes, events, exclude or [], mass_prior=mass_prior, against=against
    )


@app.command(epilog="Example: ccal report stores/results.zarr --to report.html")
def report(
    store: AnyStore,
    to: Annotated[
        str, Option(metavar="FILE.html", help="The page to write.")
    ] = "stores/report.html",
    figures: Annotated[
        str | None, Option(metavar="FOLDER", help="Also save each plot as PDF and PNG.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a file that is not a report.")
    ] = False,
) -> None:
    """Write a store's plots and tables as one page."""
    from ccal.cli import commands

    commands.report(store, to, figures=figures, overwrite=overwrite)


@app.command(epilog="Example: ccal verify s3://my-bucket/results.zarr")
@computes
def verify(
    store: AnyStore,
    *,
    where: Where,
) -> None:
    """Check every chunk of a store against its checksum."""
    from ccal.cli import commands

    commands.verify(store, where)


def main() -> None:
    gc.set_threshold(100_000)  # importing the libraries makes many objects and no garbage
    atexit.register(gc.freeze)  # nor is there any need to collect them at the end
    try:
        app()
    except (CcalError, OSError) as error:
        from ccal.cli.printing import say

        say(f"error: {error}")
        sys.exit(1)
