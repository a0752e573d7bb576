"""A video of the last model, for a game of the user's own that can draw itself.

The dashboard plays a built-in game by itself. It never runs any other, since a run may be a
stranger's. So the video is made here, once everything is saved and nothing can be changed by it.
"""

import logging

from rollick.checkpoints.files import remove
from rollick.games.catalog import GAMES
from rollick.monitor.recorder.files import video_file, write_traces
from rollick.run.events import RunEnded, RunStopping
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber

logger = logging.getLogger(__name__)


class Video(Subscriber):
    """Records a video of the last model when the run ends, unless it was stopped within a step."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._is_game_whole = False
        if not run.settings.checkpoint_settings.inference:
            remove(video_file(run.folder.path))  # After a resume, it would show an older model.
        if run.collector.local_game and run.settings.env_settings.env_path not in (None, *GAMES):
            self.subscribe(RunStopping, self._note)
            self.subscribe(RunEnded, self._record)

    def _note(self, event: RunStopping) -> None:
        self._is_game_whole = event.between_steps

    def _record(self, event: RunEnded) -> None:
        from rollick.evaluation.play.replay import record_replay
        from rollick.evaluation.watching import screen_of

        models = {name: x.model for name, x in self.run.progress.items() if x.model}
        game = self.run.collector.local_game
        assert game
        if self._is_game_whole and models and (screen := screen_of(game)):
            try:
                write_traces(video_file(self.run.folder.path), record_replay(game, screen, models))
            except Exception as error:  # The game's `draw` may raise anything.
                logger.warning("The run is saved, but no video of it could be made. %r", error)
