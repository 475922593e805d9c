"""A simulated signal as bilby's data and priors."""

from typing import Any

import bilby
import numpy as np
from bilby.core.prior import Constraint, Cosine, Sine, Uniform

from ccal.kernels.tides import chirp_mass, component_lambdas, component_masses, effective_tides
from ccal.kernels.types import Floats
from ccal.models.cosmology import DEFAULT_COSMOLOGY
from ccal.simulation.binaries import APPROXIMANT, REFERENCE_FREQUENCY, Binary, Bounds
from ccal.simulation.detectors import Network

# Seconds. Data are made in the frequency domain, where only the differences between waveforms
# need resolving, so this can be far shorter than the signal.
DURATION = 64
_AS_THEY_ARE = (
    "chi_1",
    "chi_2",
    "luminosity_distance",
    "ra",
    "dec",
    "theta_jn",
    "psi",
    "geocent_time",
)


def true_parameters(binary: Binary) -> dict[str, float]:
    derived = ("chirp_mass", "mass_ratio", "lambda_tilde", "delta_lambda_tilde")
    return {name: getattr(binary, name) for name in (*derived, *_AS_THEY_ARE, "phase")}


def as_sampled(samples: dict[str, Floats]) -> list[dict[str, float]]:
    """The fast sampler's samples, one by one, in the parameters that dynesty samples."""
    q = samples["mass_2"] / samples["mass_1"]
    tilde, delta = effective_tides(q, samples["lambda_1"], samples["lambda_2"])
    columns = {name: samples[name] for name in _AS_THEY_ARE} | {
        "chirp_mass": chirp_mass(samples["mass_1"], samples["mass_2"]),
        "mass_ratio": q,
        "lambda_tilde": tilde,
        "delta_lambda_tilde": delta,
        "phase": np.zeros_like(q),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def waveform_generator(network: Network, duration: float, binned: bool = False) -> Any:
    models = bilby.gw.source
    return bilby.gw.WaveformGenerator(
        duration=duration,
        sampling_frequency=2 * np.ceil(network.maximum_frequency),
        frequency_domain_source_model=(
            models.lal_binary_neutron_star_relative_binning
            if binned
            else models.lal_binary_neutron_star
        ),
        parameter_conversion=bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters,
        waveform_arguments={
            "waveform_approximant": APPROXIMANT,
            "reference_frequency": REFERENCE_FREQUENCY,
            "minimum_frequency": network.minimum_frequency,
        },
    )


def observe(
    binary: Binary,
    network: Network,
    noise: np.random.Generator | None = None,
    duration: float = DURATION,
) -> Any:
    """The network's interferometers, holding the signal and, if asked for, Gaussian noise."""
    generator, truth = waveform_generator(network, duration), true_parameters(binary)
    frequency, polarizations = generator.frequency_array, generator.frequency_domain_strain(truth)
    interferometers = []
    for detector in network.detectors:
        site = detector.site
        one = bilby.gw.detector.Interferometer(
            detector.name,
            bilby.gw.detector.PowerSpectralDensity(
                frequency_array=detector.frequency, asd_array=detector.amplitude
            ),
            network.minimum_frequency,
            network.maximum_frequency,
            4,  # the arm length, which this response does not use
            *site[:3],
            90 - site.x_azimuth,
            90 - site.y_azimuth,
            *np.radians([site.x_tilt, site.y_tilt]),
        )
        strain = np.zeros(frequency.size, complex)
        if noise is not None:
            power = np.nan_to_num(detector.power(frequency), posinf=0)
            strain += np.sqrt(power * duration / 4) * ([1, 1j] @ noise.normal(size=(2, power.size)))
        one.set_strain_data_from_frequency_domain_strain(
            strain, frequency_array=frequency, start_time=binary.geocent_time + 2 - duration
        )
        one.inject_signal_from_waveform_polarizations(truth, polarizations)
        interferometers.append(one)
    return bilby.gw.detector.InterferometerList(interferometers)


def with_constrained(sample: dict[str, Any]) -> dict[str, Any]:
    """Add what the priors constrain, in a tenth of the time of bilby's general conversion."""
    q = sample["mass_ratio"]
    masses = component_masses(sample["chirp_mass"], q)
    lambdas = component_lambdas(q, sample["lambda_tilde"], sample["delta_lambda_tilde"])
    names = ("mass_1", "mass_2", "lambda_1", "lambda_2")
    return {**sample, **dict(zip(names, (*masses, *lambdas), strict=True))}


def prior_dict(bounds: Bounds) -> Any:
    """Every prior but those of the phase and the time."""
    priors = {
        "chirp_mass": bilby.gw.prior.UniformInComponentsChirpMass(*bounds.chirp_mass),
        "mass_ratio": bilby.gw.prior.UniformInComponentsMassRatio(*bounds.mass_ratio),
        "chi_1": Uniform(*bounds.chi),
        "chi_2": Uniform(*bounds.chi),
        "lambda_tilde": Uniform(*bounds.lambda_tilde),
        "delta_lambda_tilde": Uniform(*bounds.delta_lambda_tilde),
        "luminosity_distance": bilby.gw.prior.UniformSourceFrame(
            *bounds.luminosity_distance, cosmology=DEFAULT_COSMOLOGY, name="luminosity_distance"
        ),
        "ra": Uniform(0, 2 * np.pi, boundary="periodic"),
        "dec": Cosine(),
        "theta_jn": Sine(),
        "psi": Uniform(0, np.pi, boundary="periodic"),
        "mass_1": Constraint(*bounds.mass),
        "mass_2": Constraint(*bounds.mass),
        "lambda_1": Constraint(0, np.inf),
        "lambda_2": Constraint(0, np.inf),
    }
    return bilby.core.prior.PriorDict(priors, conversion_function=with_constrained)
