"""Every variable of every kind of store, declared once."""

from typing import Literal, NamedTuple

import numpy as np

FORMAT_VERSION = 1
QUANTILES = np.array([0.05, 0.16, 0.5, 0.84, 0.95])
PERCENTILES = np.arange(1, 100)
STARS = np.array([1, 2])
FEW_SAMPLES = 100  # effective
MAX_MEAN_ERROR = 1.0  # in ln Z; beyond it the evidence is extrapolated rather than measured
FEW_EOS = 10  # with fewer effective, an interval reflects the set more than the data
LARGE_SET = 100  # EoS; so many stand for a continuous prior, and fewer for themselves
SELECTION = ("threshold", "max_distance")  # attributes that say how a simulation chose its events
SATURATION = 2.8e14  # g/cm^3, of nuclear matter
TEXT = np.dtypes.StringDType()
Kind = Literal["events", "eos", "results", "study", "joint"]


# The values that an event's priors take.
TIDAL_PRIORS = {
    "components": "flat in Lambda1 and Lambda2, as in LVK releases and bilby's defaults",
    "tilde": "flat in Lambda-tilde and delta-Lambda-tilde, negative components allowed",
    "tilde-positive": "the same with Lambda1, Lambda2 >= 0 enforced",
}
TIDAL_BOUNDS = ("lambda_1_max", "lambda_2_max", "delta_lambda_max")
PE_MASS_PRIORS = ("components", "chirp-q", "components-source", "chirp-q-source")


class Variable(NamedTuple):
    dims: str
    units: str
    long_name: str
    required: bool = True


_STAR = Variable("star", "1", "star: 1 is the heavier")
_EVENT = {
    "event": Variable("event", "1", "event name"),
    "star": _STAR,
    "snr": Variable("event", "1", "network signal-to-noise ratio"),
    "injected_mass": Variable("event star", "Msun", "injected source-frame mass"),
    "injected_lambda_tilde": Variable("event", "1", "injected effective tidal deformability"),
    "injected_radius": Variable("event star", "km", "injected radius"),
}
EVENTS = _EVENT | {
    "mass_1_source": Variable("sample", "Msun", "source-frame mass of the heavier star"),
    "mass_2_source": Variable("sample", "Msun", "source-frame mass of the lighter star"),
    "lambda_tilde": Variable("sample", "1", "effective tidal deformability"),
    "lambda_1": Variable("sample", "1", "tidal deformability of the heavier star"),
    "lambda_2": Variable("sample", "1", "tidal deformability of the lighter star"),
    "redshift": Variable("sample", "1", "redshift"),
    "weight": Variable("sample", "1", "sample weight"),
    "sample_start": Variable("event", "1", "index of the event's first sample"),
    "sample_count": Variable("event", "1", "number of samples"),
    "tidal_prior": Variable("event", "1", "the PE's tidal prior"),
    "lambda_1_max": Variable("event", "1", "upper bound of the PE's prior on Lambda1"),
    "lambda_2_max": Variable("event", "1", "upper bound of the PE's prior on Lambda2"),
    "delta_lambda_max": Variable("event", "1", "bound of the PE's prior on |delta-Lambda-tilde|"),
    "pe_mass_prior": Variable("event", "1", "the PE's mass prior"),
    "black_hole": Variable("event", "1", "whether star 1 is a black hole"),
    "cosmology": Variable("event", "1", "cosmology that turned distances into redshifts"),
    "known_as": Variable("event", "1", "the real merger that the event is recognised as"),
    "source": Variable("event", "1", "name of the file read"),
    "fingerprint": Variable("event", "1", "digest of the event's samples and priors"),
}
# A simulation lists every binary, detected or not, with these parameters.
INJECTED = {
    "mass_1_source": ("Msun", "source-frame mass of the heavier star"),
    "mass_2_source": ("Msun", "source-frame mass of the lighter star"),
    "lambda_1": ("1", "tidal deformability of the heavier star"),
    "lambda_2": ("1", "tidal deformability of the lighter star"),
    "radius_1": ("km", "radius of the heavier star"),
    "radius_2": ("km", "radius of the lighter star"),
    "chi_1": ("1", "aligned spin of the heavier star"),
    "chi_2": ("1", "aligned spin of the lighter star"),
    "luminosity_distance": ("Mpc", "luminosity distance"),
    "redshift": ("1", "redshift"),
    "ra": ("rad", "right ascension"),
    "dec": ("rad", "declination"),
    "theta_jn": ("rad", "inclination"),
    "psi": ("rad", "polarisation angle"),
    "phase": ("rad", "orbital phase"),
    "geocent_time": ("s", "GPS time of the merger"),
}
_TRUE_CURVE = Variable("eos_mass", "km", "radius under the injected EoS", False)
EVENTS |= {
    "eos_mass": Variable("eos_mass", "Msun", "gravitational mass", False),
    "injected_eos_radius": _TRUE_CURVE,
    "frequency": Variable("frequency", "Hz", "frequency", False),
    "noise_curve": Variable("detector", "1", "name of the detector's noise curve", False),
    "noise_amplitude": Variable(
        "detector frequency", "Hz^-1/2", "noise amplitude spectral density", False
    ),
    "injection": Variable("injection", "1", "binary's name, and its event's", False),
    "injection_snr": Variable("injection", "1", "network signal-to-noise ratio", False),
    "injection_status": Variable("injection", "1", "detected, undetected or failed", False),
    **{
        f"injection_{name}": Variable("injection", units, f"injected {meaning}", False)
        for name, (units, meaning) in INJECTED.items()
    },
}
SAMPLE_VARIABLES = tuple(name for name, variable in EVENTS.items() if variable.dims == "sample")

EOS = {
    "eos": Variable("eos", "1", "EoS name"),
    "mass": Variable("mass", "Msun", "gravitational mass"),
    "radius": Variable("eos mass", "km", "radius"),
    "tidal_deformability": Variable("eos mass", "1", "tidal deformability"),
    "twin_radius": Variable("eos mass", "km", "radius of the denser twin star", False),
    "twin_tidal_deformability": Variable(
        "eos mass", "1", "tidal deformability of the denser twin", False
    ),
    "minimum_mass": Variable("eos", "Msun", "lowest mass covered"),
    "maximum_mass": Variable("eos", "Msun", "maximum mass"),
    "conditioned_on": Variable("eos", "1", "events already used to choose this EoS"),
    "family": Variable("eos", "1", "how the EoS was given"),
    "coefficients": Variable("eos coefficient", "1", "parameters within the family", False),
}
CURVES = ("radius", "tidal_deformability", "twin_radius", "twin_tidal_deformability")
# Results carry their EoS set, renamed where a name is taken by a posterior.
EOS_IN_RESULTS = {name: f"eos_{name}" for name in ("mass", "family", "coefficients", *CURVES)}

RESULTS = (
    _EVENT
    | {
        EOS_IN_RESULTS.get(name, name): variable._replace(
            dims=variable.dims.replace("mass", "eos_mass")
        )
        for name, variable in EOS.items()
    }
    | {
        "mass_prior": Variable("mass_prior", "1", "mass prior"),
        "quantile": Variable("quantile", "1", "quantile"),
        "percentile": Variable("percentile", "%", "percentile"),
        "injected_eos_radius": _TRUE_CURVE,
        "event_fingerprint": EVENTS["fingerprint"],
        "known_as": EVENTS["known_as"],
        "black_hole": EVENTS["black_hole"],
        "event_model": Variable(
            "mass_prior event model_value", "1", "the event's likelihood, packed"
        ),
        "eos_prior": Variable("eos", "1", "prior probability of the EoS"),
        "log_evidence": Variable("mass_prior event eos", "1", "ln evidence, up to a constant"),
        "log_evidence_error": Variable(
            "mass_prior event eos", "1", "Monte Carlo error of ln evidence"
        ),
        "radius": Variable("mass_prior event star quantile", "km", "radius"),
        "mass": Variable("mass_prior event star quantile", "Msun", "source-frame mass"),
        "radius_percentiles": Variable("mass_prior event star percentile", "km", "radius"),
        "mass_percentiles": Variable(
            "mass_prior event star percentile", "Msun", "source-frame mass"
        ),
        "effective_eos_count": Variable("mass_prior event", "1", "effective number of EoS"),
        "effective_sample_size": Variable("mass_prior event", "1", "effective number of samples"),
        "status": Variable("mass_prior event", "1", "ok, or what is wrong with the result"),
        "radius_samples": Variable("mass_prior event star draw", "km", "drawn radius", False),
        "mass_samples": Variable("mass_prior event star draw", "Msun", "drawn mass", False),
        "eos_samples": Variable("mass_prior event draw", "1", "index of the drawn EoS", False),
    }
)

# A study stacks the results of its runs, and lists every binary in each, detected or not.
RUN_DIMS = ("analysis", "network", "injected_eos")


def _stacked(name: str, variable: Variable) -> Variable:
    dims = variable.dims.split()
    outer: tuple[str, ...]
    outer = RUN_DIMS if "mass_prior" in dims else RUN_DIMS[1:] if "event" in dims else ()
    outer = {"eos_prior": RUN_DIMS[:1], "injected_eos_radius": RUN_DIMS[2:]}.get(name, outer)
    return variable if name in dims else variable._replace(dims=" ".join([*outer, *dims]))


STUDY = {
    "analysis": Variable("analysis", "1", "a method and an EoS prior"),
    "network": Variable("network", "1", "detector network"),
    "injected_eos": Variable("injected_eos", "1", "true EoS"),
    "run_fingerprint": Variable(" ".join(RUN_DIMS), "1", "digest of the run's inputs and settings"),
    "frequency": EVENTS["frequency"],
    **{
        name: EVENTS[name]._replace(dims=f"network {EVENTS[name].dims}")
        for name in ("noise_curve", "noise_amplitude")
    },
    **{name: _stacked(name, one) for name, one in RESULTS.items() if "draw" not in one.dims},
}

JOINT = {
    **{
        name: RESULTS[name]
        for name in ("mass_prior", "event", "star", "quantile", "eos", "eos_prior")
    },
    **{name: RESULTS[name] for name in ("log_evidence", "log_evidence_error", "injected_radius")},
    **{f"eos_{name}": EOS[name] for name in (*CURVES, "maximum_mass", "coefficients")},
    "mass": EOS["mass"],
    "injected_eos_radius": _TRUE_CURVE._replace(dims="mass"),
    "messenger": Variable("event", "1", "gw, nicer or pulsar"),
    "eos_probability": Variable("mass_prior eos", "1", "posterior probability of the EoS"),
    "eos_probability_error": Variable(
        "mass_prior eos", "1", "Monte Carlo error of the probability"
    ),
    "effective_eos_count": Variable("mass_prior", "1", "effective number of EoS"),
    "status": Variable("mass_prior", "1", "ok, or unresolved"),
    "radius": Variable("mass_prior mass quantile", "km", "radius"),
    "tidal_deformability": Variable("mass_prior mass quantile", "1", "tidal deformability"),
    "supported": Variable("mass_prior mass", "1", "probability that a star of this mass exists"),
    "maximum_mass": Variable("mass_prior quantile", "Msun", "maximum mass"),
    "event_count": Variable("event_count", "1", "number of mergers included"),
    "radius_width": Variable("mass_prior event_count", "km", "width of the 90% interval of R(1.4)"),
    "pull": Variable("mass_prior event", "1", "shift of R(1.4) by the event, in sigma without it"),
    "mean_error": Variable("mass_prior event", "1", "posterior mean of the error of ln evidence"),
    "star_radius": Variable(
        "mass_prior event star quantile", "km", "radius under the joint posterior"
    ),
    "selection": Variable("mass_prior eos", "1", "detectable share of the mass prior", False),
    "density": Variable("density", "g cm^-3", "rest-mass density", False),
    "pressure": Variable("mass_prior density quantile", "dyn cm^-2", "pressure", False),
    "coefficients": Variable(
        "mass_prior coefficient quantile", "1", "parameters within the family", False
    ),
}
DECLARED = {"events": EVENTS, "eos": EOS, "results": RESULTS, "study": STUDY, "joint": JOINT}
