"""bilby's dynesty sampler, with checkpoints that hold only numbers, so that none can run code."""

import io
import json
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from bilby.core.sampler import dynesty
from bilby.core.utils import random

from ccal.errors import CcalError
from ccal.files.places import Place, write_whole

_LIVE = ("live_u", "live_v", "live_logl", "live_bound", "live_it")
_DEAD = ("id", "u", "v", "logl", "logvol", "logwt", "logz", "logzvar", "h", "nc", "it")


class ResumableDynesty(dynesty.Dynesty):  # type: ignore[misc]
    sampler: Any
    sampling_time: timedelta

    def __init__(self, checkpoint: Place, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._checkpoint = checkpoint

    @property
    def external_sampler_name(self) -> str:
        return "dynesty"

    def write_current_state(self) -> None:
        sampler = self.sampler
        if sampler.added_live:  # the run is over
            return
        self._update_sampling_time()
        state = {
            "it": sampler.it,
            "ncall": sampler.ncall,
            "walking": not sampler.unit_cube_sampling,
            "walks": sampler.internal_sampler_next.walks,
            "random": sampler.rstate.bit_generator.state,
            "seconds": self.sampling_time.total_seconds(),
        }
        arrays = {name: getattr(sampler, name) for name in _LIVE}
        arrays |= {name: sampler.saved_run[name] for name in _DEAD}
        np.savez(buffer := io.BytesIO(), state=json.dumps(state), **arrays)
        write_whole(self._checkpoint, buffer.getvalue())
        Path(self.resume_file).touch()  # bilby times its checkpoints by this file's age

    def read_saved_state(self, continuing: bool = False) -> bool:
        if not self._checkpoint.exists():
            return False
        try:
            with np.load(io.BytesIO(self._checkpoint.read_bytes())) as file:
                saved, state = dict(file), json.loads(str(file["state"]))
        except Exception as error:  # zipfile, zlib and NumPy each raise their own
            raise CcalError(f"{self._checkpoint} is damaged ({error}); delete it") from None
        self.kwargs["live_points"] = (*(saved[name] for name in _LIVE[:3]), None)
        sampler = self.sampler = self.sampler_init(
            dynesty._log_likelihood_wrapper,
            dynesty._prior_transform_wrapper,
            self.ndim,
            **self.sampler_init_kwargs,
        )
        for name in _LIVE:
            setattr(sampler, name, saved[name])
        for name in _DEAD:
            sampler.saved_run[name] = list(saved[name])
        for name, filler in {
            "bounditer": 0,
            "scale": 1.0,
            "blob": None,
            "proposal_stats": None,
        }.items():
            sampler.saved_run[name] = [filler] * len(saved["id"])
        sampler.it, sampler.ncall = state["it"], state["ncall"]
        sampler.eff = 100 * (sampler.it - 1) / sampler.ncall
        if state["walking"]:
            sampler.update_bound_if_needed(saved["logl"][-1], force=True)
        walker = sampler.internal_sampler_next
        walker.walks = state["walks"]
        walker.sampler_kwargs["walks"] = min(int(np.ceil(walker.walks)), self.maxmcmc)
        sampler.rstate.bit_generator.state = state["random"]
        self.sampling_time = timedelta(seconds=state["seconds"])
        return True

    def _generate_result(self, out: Any) -> None:
        random.seed(self.sampler.rstate)  # so that a resumed run keeps the same samples
        super()._generate_result(out)

    def _add_live(self) -> None:
        """bilby adds the live points only to plot them, and we make no plots."""
