"""Cosmic Calipers: neutron-star radii and EoS evidences from gravitational-wave posteriors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ccal.errors import CcalError
from ccal.version import __version__

if TYPE_CHECKING:
    from ccal import plots
    from ccal.steps.combine import combine
    from ccal.steps.demo import demo
    from ccal.steps.eos import load_eos
    from ccal.steps.ingest import event_samples, ingest
    from ccal.steps.report import report
    from ccal.steps.run import evidence, run
    from ccal.steps.simulate import detection_probability, simulate
    from ccal.steps.study import study
    from ccal.stores import open_store, save, verify
    from ccal.tables.ranking import bayes_factors
    from ccal.tables.summaries import summary

# Imported on first use, so that `ccal --help` loads no heavy library.
_HOMES = {
    "bayes_factors": "tables.ranking",
    "combine": "steps.combine",
    "demo": "steps.demo",
    "detection_probability": "steps.simulate",
    "event_samples": "steps.ingest",
    "evidence": "steps.run",
    "ingest": "steps.ingest",
    "load_eos": "steps.eos",
    "open_store": "stores",
    "report": "steps.report",
    "run": "steps.run",
    "save": "stores",
    "simulate": "steps.simulate",
    "study": "steps.study",
    "verify": "stores",
    "summary": "tables.summaries",
}
__all__ = [
    "CcalError",
    "__version__",
    "bayes_factors",
    "combine",
    "demo",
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
