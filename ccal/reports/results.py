"""The page of results."""

from typing import Any

import numpy as np
import xarray as xr

from ccal import plots
from ccal.datasets.labelling import one_prior
from ccal.datasets.statuses import is_measured
from ccal.errors import CcalError, count_of, listing
from ccal.reports.parts import (
    MOST_RANKED,
    Page,
    Picture,
    Section,
    Table,
    first_rows,
    loaded,
    picture,
    settings,
)
from ccal.tables.ranking import MOST_SEPARATE, bayes_factors
from ccal.tables.summaries import injection_errors
from ccal.tables.text import BAYES_KEY, ERROR_KEY, RADII_KEY, cells, warnings


def _ranking(results: xr.Dataset) -> list[Picture | Table | str]:
    """Over the measured events; or for each, where they must not be combined."""
    measured = is_measured(one_prior(results, None).status.values)
    if not measured.any():
        return ["The EoS are not ranked: no event has measured evidences."]
    left_out, results = results.event.values[~measured], results.isel(event=measured)
    try:
        table = bayes_factors(results)[:MOST_RANKED]
    except CcalError as error:
        parts: list[Picture | Table | str] = [f"The events are not ranked together: {error}."]
        for name in results.event.values[:MOST_SEPARATE]:
            own = bayes_factors(results.sel(event=[name]))[:MOST_RANKED]
            parts.append(Table(cells(own), f"The best EoS for {name}. {BAYES_KEY}"))
        return parts
    over = f"The best EoS over {count_of(results.sizes['event'], 'event')}"
    over += f", without the unmeasured {listing(left_out)}." if left_out.size else "."
    return [picture(plots.best_eos, results, over), Table(cells(table), f"{over} {BAYES_KEY}")]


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
        Section("Events", [first_rows(results, "event", RADII_KEY)]),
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
