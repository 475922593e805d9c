"""A study's page. For a simulation its pictures are the paper's eight figures."""

import re
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ccal import plots
from ccal.datasets.labelling import require
from ccal.plots.style import plain
from ccal.reports.parts import Page, Picture, Section, Table, loaded, picture, settings
from ccal.reports.results import results_sections
from ccal.tables.summaries import summary
from ccal.tables.text import cells, key_to, warnings

EXAMPLE_MASSES = (1.34, 1.80)  # Msun; the two peaks of the double Gaussian


def _eos_set(study: xr.Dataset, figure: Figure) -> None:
    figure.set_size_inches(10.2, 4.2)
    left, right = figure.subplots(1, 2)
    low, high = plots.eos_counts(study, right).get_xlim()
    plots.eos_radii(study, left).set_xlim(low - 0.5, high + 0.5)


def _examples(run: xr.Dataset, figure: Figure) -> None:
    figure.set_size_inches(10.2, 4)
    run = require(run, "results")
    for ax, mass in zip(figure.subplots(1, 2), EXAMPLE_MASSES, strict=True):
        event = run.isel(event=int(np.argmin(abs(run.injected_mass.values[:, 0] - mass))))
        plots.mass_posteriors(run, ax, event=event.event.item())
        ax.set_title(f"{plain(event.event.item())}, SNR {float(event.snr):.0f}", size="medium")


def _figures(study: xr.Dataset) -> list[Section]:
    analyses, prior = study.analysis.values, study.mass_prior.values[0]

    def panels(number: int, plot: Any, caption: str, which: int = 0, **options: Any) -> Picture:
        suffix = f"-{re.sub(r'[^A-Za-z0-9]', '-', analyses[which])[:50]}" if which else ""
        draw = partial(plots.study_panels, study, plot, analysis=analyses[which], **options)
        caption = f"Figure {number}. {caption} Analysis: {analyses[which]}."
        return Picture(f"figure-{number}{suffix}", caption, draw, True)

    detection: list[Any] = [
        picture(plots.noise_curves, study, "Figure 1. Each detector's noise.")._replace(
            name="figure-1"
        ),
        picture(
            plots.snr_counts,
            study,
            "Figure 3. Binaries above each SNR, averaged over the injected EoS.",
        )._replace(name="figure-3"),
        Picture(
            "figure-2",
            "Figure 2. The EoS set and the injected EoS.",
            partial(_eos_set, study),
            True,
        ),
    ]
    radii: list[Any] = [
        panels(
            4,
            plots.mass_radius,
            f"Medians and 90% intervals under the {prior} prior.",
            show_set=False,
        ),
        *(
            panels(5, plots.radius_errors, f"Radius errors under the {prior} prior.", i)
            for i in range(analyses.size)
        ),
    ]
    if study.sizes["network"] > 1:
        caption = f"The networks compared on the same binaries, under the {prior} prior."
        radii.insert(0, picture(plots.network_widths, study, caption))
    truth = "SLy" if "SLy" in study.injected_eos else study.injected_eos.values[0]
    example = study.isel(analysis=0, network=0).sel(injected_eos=truth)
    caption = (
        f"Figure 7. Priors and posteriors of the heavier mass ({example.network.item()}, {truth})."
    )
    priors: list[Any] = [
        panels(6, plots.radius_widths, "Radius uncertainties under each mass prior."),
        Picture("figure-7", caption, partial(_examples, example), True),
    ]
    if study.sizes["mass_prior"] > 1:
        priors.append(
            panels(8, plots.mass_shifts, "The heavier star's median mass under two priors.")
        )
    return [
        Section("Detectors and EoS", detection),
        Section("Radii", radii),
        Section("Mass priors", priors),
    ]


def study_page(study: xr.Dataset) -> Page:
    study = loaded(study)
    if "noise_amplitude" in study:
        lead = f"{study.sizes['event']:,} binaries for each network and injected EoS"
        errors = Table(cells(table := summary(study)), key_to(table))
        sections = [*_figures(study), Section("Errors", [errors])]
    else:
        lead = f"{study.sizes['event']:,} observed events"
        sections = results_sections(require(study.isel(analysis=0), "results"))
        if study.sizes["analysis"] > 1:
            lead += f" (pictures are of the analysis {study.analysis.values[0]})"
            sections[-1] = Section("Events", [Table(cells(summary(study)[:3000]))])
    lead += f", over {study.sizes['eos']:,} EoS."
    return Page(
        f"Study: {study.attrs['name']}", lead, warnings(study), [*sections, settings(study)]
    )
