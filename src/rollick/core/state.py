"""Saving and restoring objects with `state_dict` and `load_state_dict`, as PyTorch does."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Stateful:
    """An object whose state is in the attributes that `state_attributes` names."""

    @property
    def state_attributes(self) -> Sequence[str]:
        return ()

    def state_dict(self) -> dict[str, Any]:
        """Give the state. As in PyTorch, its arrays are the live ones and not copies."""
        return Attributes(self, self.state_attributes).state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        Attributes(self, self.state_attributes).load_state_dict(state)


class Attributes(NamedTuple):
    """The state that is in some attributes of an object. One that a state lacks stays as it is."""

    owner: object
    names: Sequence[str]

    def state_dict(self) -> dict[str, Any]:
        return {name.lstrip("_"): _state_of(getattr(self.owner, name)) for name in self.names}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in self.names:
            if (key := name.lstrip("_")) in state:
                setattr(self.owner, name, _loaded(getattr(self.owner, name), state[key]))


class StateRegistry(Stateful):
    """One state for several parts, each of which gets its own when it registers, however late.

    Saved state that no part claims is passed on, so a resume with a feature off loses nothing.
    """

    def __init__(self, saved: Mapping[str, Any]) -> None:
        self._saved = dict(saved)
        self._parts: dict[str, Stateful | Attributes] = {}

    def register(self, key: str, part: Stateful | Attributes) -> None:
        self._parts[key] = part
        if key in self._saved:
            part.load_state_dict(self._saved.pop(key))

    def state_dict(self) -> dict[str, Any]:
        states = {key: part.state_dict() for key, part in self._parts.items()}
        return self._saved | {key: state for key, state in states.items() if state}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._saved = dict(state)
        for key, part in self._parts.items():
            self.register(key, part)


def _state_of(value: Any) -> Any:
    match value:
        case Stateful():
            return value.state_dict()
        case np.random.Generator():
            return value.bit_generator.state
        case dict():
            return {key: _state_of(item) for key, item in value.items()}
        case list() | deque():
            return list(map(_state_of, value))
    return value


def _loaded(live: Any, state: Any) -> Any:
    """Load a state into `live` if that can hold it, so that references to it stay good."""
    match live:
        case Stateful():
            live.load_state_dict(state)
        case np.random.Generator():
            live.bit_generator.state = state
        case dict():
            items = {key: _loaded(live.get(key), item) for key, item in state.items()}
            live.clear()
            dict.update(live, items)
        case deque():
            return deque(state, live.maxlen)
        case list() if len(live) == len(state):
            return list(map(_loaded, live, state))
        case _ if hasattr(live, "__setitem__") and _layout(live) == _layout(state):
            live[...] = state
        case _:
            return state
    return live


def _layout(array: Any) -> tuple[Any, ...]:
    return getattr(array, "shape", None), getattr(array, "dtype", object())
