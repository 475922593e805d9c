"""One event's parameter estimation with bilby and dynesty."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bilby
import numpy as np
import pandas as pd
from bilby.gw.conversion import generate_all_bns_parameters

from ccal.files.places import Place, remove, write_whole
from ccal.simulation.bilby_model import observe, prior_dict, true_parameters
from ccal.simulation.binaries import Binary, bounds_for
from ccal.simulation.binning import BinnedLikelihood, checked_likelihood
from ccal.simulation.checkpoints import ResumableDynesty
from ccal.simulation.detectors import Network

CHECKPOINT_SECONDS = 60
_ONE_AT_A_TIME = threading.Lock()  # bilby keeps the running likelihood in a global


def run_dynesty(
    binary: Binary,
    network: Network,
    seed: np.random.SeedSequence,
    path: Place,
    settings: Mapping[str, Any],
    gaussian_noise: bool = False,
    narrowed: Callable[[Any], Any] | None = None,
) -> None:
    """Write a bilby result to `path`, resuming from the checkpoint beside it if there is one."""
    checkpoint = path.with_suffix(".checkpoint.npz")
    # bilby writes pickles to its folder, and reads any that it finds there.
    with _ONE_AT_A_TIME, TemporaryDirectory() as folder:
        bilby.core.utils.logger.setLevel("ERROR")
        noise, start, walk = np.random.default_rng(seed).spawn(3)
        bilby.core.utils.random.seed(start)
        interferometers = observe(binary, network, noise if gaussian_noise else None)
        likelihood, error = checked_likelihood(binary, network, interferometers)
        priors = prior_dict(bounds_for(binary))
        priors.update(likelihood.own_priors())
        priors = narrowed(priors) if narrowed else priors
        options = {
            "sample": "acceptance-walk",
            "check_point_plot": False,
            "check_point_delta_t": CHECKPOINT_SECONDS,
            "n_check_point": 20_000,
            "print_progress": False,
        }
        sampler = ResumableDynesty(
            checkpoint,
            likelihood,
            priors,
            outdir=folder,
            label=path.stem,
            use_ratio=True,
            injection_parameters=true_parameters(binary),
            meta_data={"likelihood": likelihood.meta_data, "binning_error": error},
            rstate=walk,
            **options | dict(settings),
        )
        result = bilby.run_sampler(likelihood, priors, path.stem, folder, sampler, save=False)
        _complete(result, likelihood)
        result.outdir, result.sampler_kwargs["live_points"] = ".", None
        result.save_to_file(str(saved := Path(folder, "result.json")), outdir=folder)
        write_whole(path, saved.read_bytes())
    remove(checkpoint)


def _complete(result: Any, likelihood: BinnedLikelihood) -> None:
    """Draw the phase that was marginalised, and add the usual derived parameters."""
    rows = [
        likelihood.generate_posterior_sample_from_marginalized_likelihood(
            row | likelihood.get_sky_frame_parameters(row)
        )
        for row in result.posterior.to_dict("records")
    ]
    waveform = likelihood.waveform_generator.waveform_arguments
    shown = ("reference_frequency", "waveform_approximant", "minimum_frequency")
    stated = {name: waveform[name] for name in shown}
    result.posterior = generate_all_bns_parameters(pd.DataFrame(rows)).assign(**stated)
    result.injection_parameters = generate_all_bns_parameters(result.injection_parameters) | stated
    result.priors["phase"] = likelihood.priors["phase"]
