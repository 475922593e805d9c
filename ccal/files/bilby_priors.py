"""bilby's one-dimensional priors as plain data, parsed without running or importing anything."""

import ast
from typing import Any, NamedTuple

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.types import Floats

MAX_EXPRESSION_CHARACTERS = 1_000_000
_BOUNDS = ("minimum", "maximum")
# The arguments that each shape needs, in bilby's positional order.
ARGUMENTS = {
    "Uniform": _BOUNDS,
    "Constraint": _BOUNDS,
    "LogUniform": _BOUNDS,
    "UniformInComponentsChirpMass": _BOUNDS,
    "UniformInComponentsMassRatio": _BOUNDS,
    "PowerLaw": ("alpha", *_BOUNDS),
    "Gaussian": ("mu", "sigma"),
    "Normal": ("mu", "sigma"),
    "LogNormal": ("mu", "sigma"),
    "LogGaussian": ("mu", "sigma"),
    "TruncatedGaussian": ("mu", "sigma", *_BOUNDS),
    "TruncatedNormal": ("mu", "sigma", *_BOUNDS),
    "Interped": ("xx", "yy"),
    "DeltaFunction": ("peak",),
}
_CONSTANTS = {"pi": np.pi, "inf": np.inf, "nan": np.nan}
_OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}


class Shape(NamedTuple):
    name: str  # the class, without its module
    arguments: dict[str, Any]

    def number(self, argument: str, default: float | None = None) -> float:
        value = self.arguments.get(argument, default)
        if not isinstance(value, int | float):
            raise CcalError(f"{self.name} needs a number for {argument}")
        return float(value)

    def density(self, x: Floats) -> Floats:
        """Up to a constant."""
        inside = ~((x < self.number("minimum", -np.inf)) | (x > self.number("maximum", np.inf)))
        powers = {
            "Uniform": 0,
            "Constraint": 0,
            "LogUniform": -1,
            "UniformInComponentsChirpMass": 1,
        }
        if self.name in (*powers, "PowerLaw"):
            value = x ** self.number("alpha", powers.get(self.name))
        elif self.name == "UniformInComponentsMassRatio":
            value = (1 + x) ** 0.4 / x**1.2
        elif self.name in ("LogNormal", "LogGaussian"):
            value = np.exp(-0.5 * ((np.log(x) - self.number("mu")) / self.number("sigma")) ** 2) / x
        elif self.name.endswith(("Gaussian", "Normal")) and self.name in ARGUMENTS:
            value = np.exp(-0.5 * ((x - self.number("mu")) / self.number("sigma")) ** 2)
        elif self.name == "Interped":
            try:
                value = np.interp(x, self.arguments["xx"], self.arguments["yy"], 0, 0)
            except (KeyError, TypeError, ValueError):
                raise CcalError("Interped needs xx and yy as lists of equal length") from None
        else:
            usable = ", ".join(name for name in ARGUMENTS if name != "DeltaFunction")
            raise CcalError(f"ccal cannot evaluate the prior {self.name}; use one of {usable}")
        return np.asarray(value * inside)


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _value(node: ast.expr) -> Any:
    """A literal or simple arithmetic; anything else stays as its text."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.List | ast.Tuple):
        return [_value(item) for item in node.elts]
    if isinstance(node, ast.Call) and _last_name(node.func) == "array" and node.args:
        return _value(node.args[0])
    if isinstance(node, ast.UnaryOp) and isinstance(inner := _value(node.operand), int | float):
        return -inner if isinstance(node.op, ast.USub) else inner
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = _value(node.left), _value(node.right)
        if isinstance(left, int | float) and isinstance(right, int | float):
            return float(_OPERATORS[type(node.op)](float(left), float(right)))
    return _CONSTANTS.get(_last_name(node), ast.unparse(node))


def parse_shape(expression: str) -> Shape:
    """The right-hand side of a line in a bilby prior file. A bare number is a fixed value."""
    try:
        if len(expression) > MAX_EXPRESSION_CHARACTERS:
            raise SyntaxError
        node = ast.parse(expression.strip(), mode="eval").body
        if not isinstance(node, ast.Call):
            return Shape("DeltaFunction", {"peak": _value(node)})
        name = _last_name(node.func)
        arguments = dict(zip(ARGUMENTS.get(name, ()), map(_value, node.args), strict=False))
        return Shape(name, arguments | {str(key.arg): _value(key.value) for key in node.keywords})
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise CcalError(f"cannot parse {expression.strip()[:60]!r} as a bilby prior") from None
