"""A joint posterior's page."""

from typing import Any

import numpy as np
import xarray as xr

from ccal import plots
from ccal.errors import count_of
from ccal.reports.parts import (
    MOST_RANKED,
    MOST_ROWS,
    Page,
    Section,
    Table,
    loaded,
    picture,
    settings,
)
from ccal.tables.ranking import likeliest
from ccal.tables.summaries import joint_events, summary
from ccal.tables.text import cells, remarks, warnings


def joint_page(joint: xr.Dataset) -> Page:
    joint = loaded(joint)
    first, mergers = joint.isel(mass_prior=0), int(joint.event_count[-1])
    lead = (
        f"{count_of(mergers, 'merger')} and {count_of(joint.sizes['event'] - mergers, 'pulsar')}, "
    )
    lead += f"on {float(first.effective_eos_count):,.0f} effective EoS of {joint.sizes['eos']:,}."
    under = f" Mass prior: {first.mass_prior.item()}."
    sections = [
        Section("Summary", [Table(cells(summary(joint)), "The 5%, 50% and 95% quantiles.")])
    ]
    low, median, high = first.radius.sel(mass=1.4, quantile=[0.05, 0.5, 0.95]).values
    if np.isfinite(median):
        lead += f" R(1.4) = {median:.2f} km (90%: {low:.2f} to {high:.2f})."
        bands: list[Any] = [
            picture(
                plots.joint_radius, joint, f"At each mass, among the EoS that reach it.{under}"
            ),
            picture(plots.joint_deformability, joint, f"The same for the tides.{under}"),
        ]
        if "pressure" in joint:
            caption = "Past the centre of the heaviest star, only the family's form constrains it."
            bands.append(picture(plots.joint_pressure, joint, caption))
            bands.append(picture(plots.joint_coefficients, joint, "The first two coefficients."))
        growth: list[Any] = [
            picture(
                plots.joint_widths,
                joint,
                "Mergers are added in the order given, after the pulsars.",
            ),
            picture(plots.joint_pulls, joint, f"The events that move R(1.4) most.{under}"),
        ]
        sections += [Section("Equation of state", bands), Section("What each event adds", growth)]
    caption = "Radii are the 5% / 50% / 95% quantiles under the joint posterior."
    if joint.sizes["event"] > MOST_ROWS:
        caption += (
            f" These are the first {MOST_ROWS:,} events; `ccal summary --events --csv` lists all."
        )
    sections += [
        Section("Most probable EoS", [Table(cells(likeliest(joint)[:MOST_RANKED]), under)]),
        Section(
            "Events", [Table(cells(joint_events(joint.isel(event=slice(MOST_ROWS)))), caption)]
        ),
        settings(joint),
    ]
    return Page("Joint posterior", lead, [*remarks(joint), *warnings(joint)], sections)
