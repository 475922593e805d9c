"""The pages of events and of an EoS set."""

from typing import Any

import xarray as xr

from ccal import plots
from ccal.errors import count_of
from ccal.reports.parts import Page, Section, first_rows, loaded, picture, settings
from ccal.tables.text import remarks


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
        Section("Events", [first_rows(events, "event", "Values are medians.")]),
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
    sections = [
        Section("Curves", curves),
        Section("Members", [first_rows(eos, "eos")]),
        settings(eos),
    ]
    return Page("Equations of state", lead, remarks(eos), sections)
