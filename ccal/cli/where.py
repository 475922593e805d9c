"""The options that say where a command computes, declared once for all commands."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_type_hints

from typer import Option


class Where(NamedTuple):
    workers: Annotated[int | None, Option(min=1, metavar="N", help="Start N workers.")] = None
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Join a Dask scheduler. [default: $DASK_SCHEDULER_ADDRESS]"),
    ] = None
    cluster: Annotated[
        str | None, Option(metavar="kubernetes", help="Start the workers there.")
    ] = None
    image: Annotated[
        str | None, Option(metavar="NAME", help="The container image, for Kubernetes.")
    ] = None
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Cluster settings. [default: ./dask_config.yaml]")
    ] = None
    performance_report: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the dashboard's record as a page.")
    ] = None


def computes(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's parameter `where` into the options above."""

    @wraps(command)
    def gathered(**options: Any) -> None:
        command(where=Where(*map(options.pop, Where._fields)), **options)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "where"]
    hints = get_type_hints(Where, include_extras=True)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in hints.items()
    ]
    gathered.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return gathered
