"""The names of methods, with their options: `map-ace:covariance=full,top=5`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from voxseek.errors import InvalidInput
from voxseek.model.gmm import COVARIANCES
from voxseek.paper.event_system import EventOptions
from voxseek.paper.gmm_system import GmmOptions


@dataclass(frozen=True)
class Method:
    """With neither system, the model searches as in an archive. With both, their scores are fused."""

    gmm: GmmOptions | None = None
    events: EventOptions | None = None


@dataclass(frozen=True)
class _Option:
    expects: str
    parse: Callable[[str], Any]  # raises KeyError or ValueError


def _choice(*names: str) -> _Option:
    return _Option(" or ".join(names), {name: name for name in names}.__getitem__)


def _number(kind: type, low: float, high: float) -> _Option:
    def parse(text: str) -> Any:
        if not (low <= (value := kind(text)) <= high and math.isfinite(value)):
            raise ValueError(text)
        return value

    return _Option(f"a {'whole ' if kind is int else ''}number from {low:g} to {high:g}", parse)


_OPTIONS = {
    "covariance": _choice(*COVARIANCES),
    "weights": _choice("none", "test", "both"),
    "top": _number(int, 1, 100),
    "tree": _Option("on or off", {"": True, "on": True, "off": False}.__getitem__),
    "shortlist": _number(int, 1, 65_536),
    "norm": _choice("none", "z", "t", "zt"),
    "reference": _choice("sex", "shared"),
    "prune": _number(int, 1, 1000),
    "threshold": _number(float, -100, 100),
    "compressed": _Option(
        "on, off or words", {"": "on", "on": "on", "off": "off", "words": "words"}.__getitem__
    ),
    "draws": _number(int, 100, 200_000),
    "symbols": _number(int, 1, 65_536),
    "order": _number(int, 1, 3),
    "alpha": _number(float, 0, 1),
    "shuffle": _choice("none", "test", "both"),
}
_GMM = ("covariance", "weights", "top", "tree", "shortlist", "norm", "reference")
_ACE = (*_GMM, "prune", "threshold", "compressed")
_EVENTS = ("symbols", "order", "shuffle")

_METHODS = {
    "default": (Method(), ()),
    "gmm": (Method(GmmOptions("gmm")), _GMM),
    "monte-carlo": (Method(GmmOptions("monte-carlo")), (*_GMM, "draws")),
    "map-ace": (Method(GmmOptions("map-ace")), _ACE),
    "e-ace": (Method(GmmOptions("e-ace")), _ACE),
    "two-phase": (Method(GmmOptions("map-ace", prune=3, threshold=1.0)), _ACE),
    "events-llr": (Method(events=EventOptions("llr")), (*_EVENTS, "alpha")),
    "events-svm": (Method(events=EventOptions("svm")), _EVENTS),
    "fused": (Method(GmmOptions("gmm"), EventOptions("svm")), (*_GMM, *_EVENTS)),
}


def parse_method(text: str) -> Method:
    name, _, listed = text.strip().lower().partition(":")
    if name not in _METHODS:
        raise InvalidInput(f'There is no method "{name}". Choose from {", ".join(_METHODS)}.')
    method, allowed = _METHODS[name]
    for item in filter(str.strip, listed.split(",")):
        key, _, written = (part.strip() for part in item.partition("="))
        if key not in allowed:
            raise InvalidInput(f'{name} has no option "{key}". It takes {", ".join(allowed) or "none"}.')
        try:
            change = {key: _OPTIONS[key].parse(written)}
        except (KeyError, ValueError):
            raise InvalidInput(f'{key} must be {_OPTIONS[key].expects}, not "{written}".') from None
        if method.gmm and hasattr(method.gmm, key):
            method = replace(method, gmm=replace(method.gmm, **change))
        elif method.events:
            method = replace(method, events=replace(method.events, **change))
    return method
