"""A study's YAML file."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ccal.files.documents import Section, Several

_Lower = BeforeValidator(lambda text: str(text).lower())
_Posterior = Annotated[
    dict[str, str | list[str]],
    BeforeValidator(lambda entry: {"file": entry} if isinstance(entry, str) else entry),
]


class Simulate(Section):
    networks: Several[str] = Field(max_length=50)
    eos: Several[str] = Field(max_length=50)
    events: int | None = Field(None, ge=1)
    injections: str | None = None
    frame: Annotated[Literal["source", "detector"], _Lower] | None = None
    threshold: float = 10.0
    sampler: Annotated[Literal["fast", "dynesty"], _Lower] = "fast"
    noise: Annotated[Literal["zero", "gaussian"], _Lower] = "zero"
    dynesty: dict[str, int] = Field(default_factory=dict)


class Analysis(Section):
    method: Annotated[str, _Lower] = "default"
    eos_prior: str = "equal"


class StudyFile(Section):
    name: str = Field(min_length=1)
    eos: Several[str]
    simulate: Simulate | None = None
    posteriors: Several[_Posterior] | None = None
    mass_priors: Several[str] = Field(["pe"], max_length=20)
    analyses: dict[str, Analysis] = Field({"default": Analysis()}, min_length=1, max_length=20)
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _has_events(self) -> Self:
        if (self.simulate is None) == (self.posteriors is None):
            raise ValueError("give exactly one of simulate and posteriors")
        return self
