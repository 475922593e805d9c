"""The pages of events, EoS sets and results."""

from typing import Any

import numpy as np
import xarray as xr

from ccal import plots
from ccal.errors import CcalError, count_of
from ccal.ranking import bayes_factors, is_measured
from ccal.reports.parts import Page, Picture, Section, Table, picture
from ccal.summaries import injection_errors, summary
from ccal.tabulation import ERROR_KEY, cells, remarks, warnings
from ccal.variables import one_prior

MOST_ROWS, MOST_RANKED, MOST_SEPARATE = 1000, 12, 4
LOADED_BYTES = 2**26
_UNLISTED = ("rejected", "notes", "skipped", "added", "computed")


def loaded(dataset: xr.Dataset) -> xr.Dataset:
    """With every variable of a modest size in memory, since the plots use each several times."""
    small = [name for name, values in dataset.data_vars.items() if values.nbytes < LOADED_BYTES]
    return dataset.assign(dataset[small].compute())


def settings(dataset: xr.Dataset) -> Section:
    def worded(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{k} ({worded(v)})" if v else k for k, v in value.items())
        return ", ".join(map(worded, value)) if isinstance(value, list | tuple) else str(value)

    listed = {
        k.replace("_", " "): worded(v) for k, v in dataset.attrs.items() if k not in _UNLISTED
    }
    listed = {name: value for name, value in listed.items() if value}
    return Section("Settings", [Table({"setting": [*listed], "value": [*listed.values()]})])


def listing(dataset: xr.Dataset, dim: str, note: str = "") -> Table:
    if (total := dataset.sizes[dim]) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS:,} of {total:,}; `ccal summary --csv` lists all."
    return Table(cells(summary(dataset.isel({dim: slice(MOST_ROWS)}))), note)


def events_page(events: xr.Dataset) -> Page:
    samples = int(events.sample_count.sum())
    lead = f"{count_of(events.sizes['event'], 'event')}, with {samples:,} samples."
    some = "" if events.sizes["event"] <= 200 else " 200 events are shown."
    sections = [
        Section(
            "Posteriors",
            [
                picture(plots.event_masses, events, f"Samples of the source-frame masses.{some}"),
                picture(
                    plots.event_tides, events, f"Samples of the tides, under the PE's prior.{some}"
                ),
            ],
        )
    ]
    if "injection" in events.dims:
        lead += f" {events.attrs['network']} was given {events.sizes['injection']:,} binaries."
        detection: list[Any] = [
            picture(plots.noise_curves, events, "The noise of each kind of detector."),
            picture(plots.snr_counts, events, "Every binary, detected or not."),
        ]
        sections.append(Section("Detection", detection))
    sections += [
        Section("Events", [listing(events, "event", "Values are medians.")]),
        settings(events),
    ]
    return Page("Events", lead, remarks(events), sections)


def eos_page(eos: xr.Dataset) -> Page:
    eos = loaded(eos)
    lead = f"{eos.sizes['eos']:,} EoS."
    if eos.attrs["conditioned_on"]:
        lead += f" The set is already conditioned on {', '.join(eos.attrs['conditioned_on'])}."
    curves: list[Any] = [
        picture(plots.eos_radii, eos, "Stable stars."),
        picture(plots.eos_deformabilities, eos, "Their tidal deformabilities."),
        picture(plots.eos_counts, eos, "Under equal weights, this is the prior on the radius."),
    ]
    sections = [Section("Curves", curves), Section("Members", [listing(eos, "eos")]), settings(eos)]
    return Page("Equations of state", lead, remarks(eos), sections)


def _ranking(results: xr.Dataset) -> list[Picture | Table | str]:
    """Over all events; or for each, where they must not be combined."""
    measured = is_measured(one_prior(results, None).status.values)
    note = "Errors are from Monte Carlo noise. Do not quote a factor whose error is above 1."
    try:
        table = bayes_factors(results)[:MOST_RANKED]
    except CcalError as error:
        parts: list[Picture | Table | str] = [f"The events are not ranked together: {error}."]
        for name in results.event.values[measured][:MOST_SEPARATE]:
            own = bayes_factors(results.sel(event=[name]))[:MOST_RANKED]
            parts.append(Table(cells(own), f"The best EoS for {name}. {note}"))
        return parts
    if 1 < measured.sum() <= MOST_SEPARATE:
        for name in results.event.values[measured]:
            alone = bayes_factors(results.sel(event=[name])).log_bayes_factor[table.index]
            table[f"ln B, {name}"] = [f"{value:z.2f}" for value in alone - alone.iloc[0]]
    over = f"The best EoS over {count_of(int(measured.sum()), 'event')} with measured evidences."
    return [picture(plots.best_eos, results, over), Table(cells(table), f"{over} {note}")]


def _against_injections(results: xr.Dataset) -> Section:
    table = injection_errors(results)
    caption = (
        "Each star's median against its injected radius, and means in bins of 0.1 solar masses."
    )
    parts: list[Any] = [
        picture(plots.radius_errors, results, caption),
        Table(cells(table), ERROR_KEY),
    ]
    return Section("Against the injections", parts)


def results_sections(results: xr.Dataset) -> list[Section]:
    priors, count = results.mass_prior.values, results.sizes["event"]
    under = f" Mass prior: {priors[0]}." if priors.size > 1 else ""
    bars = " Bars are drawn for 200 stars." if count > 100 else ""
    narrowest = " These are the 24 narrowest." if count > 24 else ""
    radii: list[Any] = [
        picture(
            plots.mass_radius, results, f"Medians and 90% intervals, over the EoS set.{bars}{under}"
        ),
        picture(
            plots.radius_posteriors,
            results,
            f"The central 98% of each posterior.{narrowest}{under}",
        ),
    ]
    sections = [Section("Radii", radii)]
    if np.isfinite(results.injected_radius.values).any():
        sections.append(_against_injections(results))
    spread = (
        " Rows and columns are an even selection."
        if count > 200 or results.sizes["eos"] > 400
        else ""
    )
    matrix = picture(plots.evidence_matrix, results, f"Which EoS each event allows.{spread}{under}")
    sections.append(Section("Evidence", [matrix, *_ranking(results)]))
    if priors.size > 1 and count > 12:
        compared = [
            picture(plots.radius_widths, results, "The radius uncertainty under each mass prior."),
            picture(plots.mass_shifts, results, "The heavier star's median mass under two priors."),
        ]
        sections.append(Section("Mass priors", [*compared]))
    elif priors.size > 1:
        compared = [
            picture(
                plots.radius_by_prior, results, "Medians and 90% intervals under each mass prior."
            ),
            picture(
                plots.mass_posteriors, results, f"The heavier mass in {results.event.values[0]}."
            ),
        ]
        sections.append(Section("Mass priors", [*compared]))
    names, counts = np.unique(results.status.values, return_counts=True)
    statuses = Table({"status": names.tolist(), "results": [f"{n:,}" for n in counts]})
    caption = "A result left of or below a dashed line rests on too few samples or EoS."
    return [
        *sections,
        Section("Diagnostics", [picture(plots.diagnostics, results, caption), statuses]),
        Section("Events", [listing(results, "event", "Radii are the 5% / 50% / 95% quantiles.")]),
    ]


def results_page(results: xr.Dataset) -> Page:
    results = loaded(results)
    lead = f"{count_of(results.sizes['event'], 'event')} over {results.sizes['eos']:,} EoS."
    if results.sizes["event"] == 1:
        low, median, high = (
            one_prior(results, None).radius.sel(quantile=[0.05, 0.5, 0.95]).values[0].T
        )
        for star in np.flatnonzero(np.isfinite(median)):
            lead += (
                f" R{star + 1} = {median[star]:.2f} km (90%: {low[star]:.2f} to {high[star]:.2f})."
            )
    title = (
        f"Radii from {results.event.item()}"
        if results.sizes["event"] == 1
        else "Radii and evidences"
    )
    return Page(title, lead, warnings(results), [*results_sections(results), settings(results)])
