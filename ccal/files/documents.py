"""Small YAML files of settings, validated so that an error names its key."""

from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ccal.errors import CcalError, listing
from ccal.files.paths import decode, read_bytes

MAX_BYTES = 2**20
Item = TypeVar("Item")
# A list, which may be written as its only item.
Several = Annotated[
    list[Item],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]


class Section(BaseModel):
    """Keys may be in any case, and with hyphens or spaces for underscores."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"it must hold keys such as {listing(cls.model_fields, 4)}")
        plain = {key.lower().replace("-", "_").replace(" ", "_"): v for key, v in given.items()}
        for key in plain:
            if key not in cls.model_fields:
                close = get_close_matches(key, cls.model_fields, 1)
                hint = (
                    f"did you mean {close[0]}?" if close else f"use {listing(cls.model_fields, 20)}"
                )
                raise ValueError(f"unknown key {key}; {hint}")
        return plain


class _Loader(yaml.BaseLoader):
    """Refuses a repeated key, of which PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value.lower() in seen:
                raise CcalError(
                    f"line {key.start_mark.line + 1} repeats the key {key.value}; keep one"
                )
            seen.add(key.value.lower())
        return mapping


def parse_yaml(text: str, typed: bool = False) -> Any:
    """Unless `typed`, every value stays text: 007 is not 7."""
    try:
        return yaml.load(text, yaml.SafeLoader if typed else _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise CcalError(f"not valid YAML ({error})") from None


Document = TypeVar("Document", bound=Section)


def read_document(location: str, model: type[Document]) -> Document:
    if len(content := read_bytes(location)) > MAX_BYTES:
        raise CcalError(f"it is over the limit of {MAX_BYTES // 2**20} MiB for settings")
    try:
        return model.model_validate(parse_yaml(decode(content)))
    except ValidationError as error:
        first = error.errors()[0]
        keys = [f"item {key + 1}" if isinstance(key, int) else key for key in first["loc"]]
        message = first["msg"].removeprefix("Value error, ").replace("Field required", "missing")
        raise CcalError(": ".join([*keys, message[0].lower() + message[1:]])) from None
