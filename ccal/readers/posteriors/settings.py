"""What a user or a file states about a PE run, and how the two are reconciled."""

import math
from dataclasses import dataclass, fields, replace

from ccal.datasets.variables import PE_MASS_PRIORS, TIDAL_BOUNDS, TIDAL_PRIORS
from ccal.errors import CcalError

CHOICES = {
    "tidal_prior": tuple(TIDAL_PRIORS),
    "pe_mass_prior": PE_MASS_PRIORS,
    "frame": ("source", "detector"),
}


@dataclass(frozen=True)
class Settings:
    """Each field is an option of `ccal ingest`; None means not stated."""

    tidal_prior: str | None = None
    pe_mass_prior: str | None = None
    frame: str | None = None
    redshift: float | None = None
    cosmology: str | None = None
    lambda_1_max: float | None = None
    lambda_2_max: float | None = None
    delta_lambda_max: float | None = None
    columns: tuple[str, ...] | None = None
    label: str | None = None

    def checked(self) -> "Settings":
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise CcalError(f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}")
        if self.redshift is not None and not 0 <= self.redshift < 100:
            raise CcalError(f"--redshift must lie between 0 and 100, not {self.redshift}")
        for name in TIDAL_BOUNDS:
            if (value := getattr(self, name)) is not None and not value > 0:
                raise CcalError(f"{flag(name)} must be positive, not {value}")
        return self

    def stated(self) -> dict[str, object]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def overridden_by(self, other: "Settings") -> "Settings":
        return replace(self, **other.stated())  # type: ignore[arg-type]

    def filling_in(self, stored: "Settings") -> "Settings":
        """The file's own settings, with these where it is silent. They must not disagree."""
        for name, value in stored.stated().items():
            given = getattr(self, name)
            if given is None or str(given).lower() == str(value).lower():
                continue
            if not (isinstance(value, float) and math.isclose(given, value, rel_tol=1e-6)):
                raise CcalError(
                    f"{flag(name)} {given} contradicts the file, which says {value}; drop it"
                )
        return self.overridden_by(stored)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
