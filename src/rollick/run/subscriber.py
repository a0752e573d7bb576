"""The base of every feature of a run. `subscribers/order.py` lists them."""

from collections.abc import Callable

from rollick.core.state import Stateful
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import BehaviorEvent, Event
from rollick.run.run import Run


class Subscriber(Stateful):
    """A feature of which a run has one. Its constructor subscribes to the events that it needs.

    What `state_attributes` names is saved in checkpoints, under the name of the class, and is put
    back after the constructor on a resume. What `transient_attributes` names comes back only on an
    exact resume, together with the game's own state.
    """

    transient_attributes: tuple[str, ...] = ()

    def __init__(self, run: Run) -> None:
        self.run = run

    def subscribe(self, kind: type[Event], handler: Callable[[Event], None]) -> None:
        self.run.events.subscribe(kind, handler, type(self))


class BehaviorSubscriber(Subscriber):
    """A feature of which each behavior has one. It does not hear other behaviors' events."""

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run)
        self.behavior = behavior

    def subscribe(self, kind: type[Event], handler: Callable[[Event], None]) -> None:
        def filtered(event: Event) -> None:
            if not isinstance(event, BehaviorEvent) or event.behavior == self.behavior.name:
                handler(event)

        super().subscribe(kind, filtered)
