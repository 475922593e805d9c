"""Cosmic Calipers: neutron-star radii and EoS evidences from gravitational-wave posteriors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ccal.errors import CcalError
from ccal.version import __version__

if TYPE_CHECKING:
    from ccal import plots
    from ccal.ranking import bayes_factors
    from ccal.steps.analysis import evidence, run
    from ccal.steps.combination import combine
    from ccal.steps.eos import load_eos
    from ccal.steps.ingestion import event_samples, ingest
    from ccal.steps.reporting import report
    from ccal.steps.simulation import detection_probability, simulate
    from ccal.steps.studies import study
    from ccal.stores import open_store, save, verify
    from ccal.summaries import summary

# Imported on first use, so that `ccal --help` loads no heavy library.
_HOMES = {
    "bayes_factors": "ranking",
    "combine": "steps.combination",
    "detection_probability": "steps.simulation",
    "event_samples": "steps.ingestion",
    "evidence": "steps.analysis",
    "ingest": "steps.ingestion",
    "load_eos": "steps.eos",
    "open_store": "stores",
    "report": "steps.reporting",
    "run": "steps.analysis",
    "save": "stores",
    "simulate": "steps.simulation",
    "study": "steps.studies",
    "verify": "stores",
    "summary": "summaries",
}
__all__ = [
    "CcalError",
    "__version__",
    "bayes_factors",
    "combine",
    "detection_probability",
    "event_samples",
    "evidence",
    "ingest",
    "load_eos",
    "open_store",
    "plots",
    "report",
    "run",
    "save",
    "simulate",
    "study",
    "summary",
    "verify",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "plots":
            return import_module("ccal.plots")
        if name not in _HOMES:
            raise AttributeError(f"module 'ccal' has no attribute {name!r}")
        return getattr(import_module(f"ccal.{_HOMES[name]}"), name)
