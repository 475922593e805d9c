"""Plots. Each takes a dataset and, if you like, matplotlib axes, which it returns."""

from ccal.plots.evidences import best_eos, diagnostics, evidence_matrix
from ccal.plots.joint import (
    joint_coefficients,
    joint_deformability,
    joint_pressure,
    joint_pulls,
    joint_radius,
    joint_widths,
)
from ccal.plots.matter import eos_counts, eos_deformabilities, eos_radii
from ccal.plots.observations import event_masses, event_tides, noise_curves, snr_counts
from ccal.plots.panels import network_widths, study_panels
from ccal.plots.priors import mass_posteriors, mass_shifts, radius_by_prior, radius_widths
from ccal.plots.stars import mass_radius, radius_errors, radius_posteriors
from ccal.plots.style import save

__all__ = [
    "best_eos",
    "diagnostics",
    "eos_counts",
    "eos_deformabilities",
    "eos_radii",
    "event_masses",
    "event_tides",
    "evidence_matrix",
    "joint_coefficients",
    "joint_deformability",
    "joint_pressure",
    "joint_pulls",
    "joint_radius",
    "joint_widths",
    "mass_posteriors",
    "mass_radius",
    "mass_shifts",
    "network_widths",
    "noise_curves",
    "radius_by_prior",
    "radius_errors",
    "radius_posteriors",
    "radius_widths",
    "save",
    "snr_counts",
    "study_panels",
]
