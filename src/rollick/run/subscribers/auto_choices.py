"""Says what `trainer_type: auto` has chosen for a behavior."""

import logging

from rollick.learn.auto import describe_recipe
from rollick.learn.recipe import ActorCriticRecipe
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import BehaviorAdded
from rollick.run.run import Run
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)


class AutoChoices(BehaviorSubscriber):
    """Prints the recipe in words, and under `--debug` in full."""

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        if behavior.is_training and behavior.settings.trainer_type == "auto":
            self.subscribe(BehaviorAdded, self._print)

    def _print(self, event: BehaviorAdded) -> None:
        recipe = self.behavior.recipe
        assert isinstance(recipe, ActorCriticRecipe)
        choices = describe_recipe(recipe, self.behavior.design.spec, self.behavior.settings)
        lines = [f"\n  {title + ':':<13}{text}" for title, text in choices.items()]
        logger.info("For %s, `auto` has chosen:%s", event.behavior, "".join(lines))
        logger.debug("Its whole recipe is %r.", recipe)
