"""The base of every feature of a run. The runner finds each subclass in `run/features`."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

from rollick.core.state import Attributes, Stateful
from rollick.run import subscribers as features
from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.events import Event


class Subscriber(Stateful):
    """A feature of which a run has one. Its constructor subscribes to the events that it needs.

    What `state_attributes` names is saved in checkpoints, under the name of the class, and is put
    back after the constructor on a resume. What `transient_attributes` names comes back only on an
    exact resume, together with the game's own state.
    """

    order = 0
    """Of two subscribers to one event, the one with the higher order is called later.

    Summaries and checkpoints have 2, so what a subscriber does at the default belongs to them.
    """
    transient_attributes: tuple[str, ...] = ()

    def __init__(self, run: Run) -> None:
        self.run = run

    def subscribe(self, kind: type[Event], handler: Callable[[Event], None]) -> None:
        self.run.events.subscribe(kind, handler, self.order)


class BehaviorSubscriber(Subscriber):
    """A feature of which each behavior has one. It does not hear other behaviors' events."""

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run)
        self.behavior = behavior

    def subscribe(self, kind: type[Event], handler: Callable[[Event], None]) -> None:
        def filtered(event: Event) -> None:
            if getattr(event, "behavior", self.behavior.name) == self.behavior.name:
                handler(event)

        super().subscribe(kind, filtered)


def add_subscribers(run: Run, behavior: BehaviorTrainer | None = None) -> None:
    """Build the subscribers of the run, or those of one behavior, and restore their state."""
    owner, scope = (behavior, behavior.name) if behavior else (run, "")
    for found in pkgutil.iter_modules(features.__path__, f"{features.__name__}."):
        for name, kind in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
            is_subscriber = kind.__module__ == found.name and issubclass(kind, Subscriber)
            if is_subscriber and issubclass(kind, BehaviorSubscriber) == bool(behavior):
                subscriber: Any = kind(*filter(None, (run, behavior)))
                owner.checkpoint_state.register(name, subscriber)
                transient = Attributes(subscriber, subscriber.transient_attributes)
                run.transient_state.register(f"{scope}/{name}", transient)
