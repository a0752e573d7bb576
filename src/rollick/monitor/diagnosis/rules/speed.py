"""Rules on where a run's time goes."""

from rollick.monitor.diagnosis.evidence import Evidence
from rollick.monitor.diagnosis.findings import Finding

_CLEAR_SHARE = 0.7
_LEAST_SECONDS, _LEAST_SECONDS_WHILE_TRAINING = 5, 60


def slow_game(evidence: Evidence) -> Finding | None:
    if evidence.setup.game == "built-in" or not (seen := _share(evidence, "game", "The game took")):
        return None
    more = "More copies, with `--num-envs`,"
    if evidence.setup.game == "editor":
        more = "A build, with `--env`, `--num-envs` and `--no-graphics`,"
    advice = f"{more} would train sooner. So would more training areas, and cheaper sensors."
    return Finding("slow_game", "note", evidence.behavior, seen, advice)


def slow_learner(evidence: Evidence) -> Finding | None:
    if not (seen := _share(evidence, "waiting", "The game waited for the learner for")):
        return None
    less = "A lower `effort`" if evidence.setup.trainer == "auto" else "Fewer gradient steps"
    advice = f"{less}, fewer `hidden_units`, smaller pictures, or a GPU would train sooner."
    return Finding("slow_learner", "note", evidence.behavior, seen, advice)


def _share(evidence: Evidence, job: str, opening: str) -> str | None:
    if not evidence.sensors:  # ML-Agents counts its time in another way.
        return None
    # Learning runs beside the other jobs, and waiting is the part of it that holds them up.
    whole = sum(x for name, x in evidence.seconds.items() if name != "learning")
    least = _LEAST_SECONDS_WHILE_TRAINING if evidence.state == "training" else _LEAST_SECONDS
    if whole < least or (part := evidence.seconds.get(job, 0)) < _CLEAR_SHARE * whole:
        return None
    return f"{opening} {part:,.0f} of {whole:,.0f} seconds, which is {part / whole:.0%}."
