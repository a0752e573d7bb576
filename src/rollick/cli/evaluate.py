"""`rollick eval`."""

import argparse
import json
from typing import Any

from rollick import api
from rollick.cli.flags import add_game_arguments


def add_eval_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    kinds = "a run's folder, an ONNX file, Behavior=file.onnx, random or heuristic"
    parser.add_argument("models", nargs="+", metavar="MODEL", help=f"{kinds}; two play each other")
    parser.add_argument("--episodes", type=int, metavar="N", help="for each team (default: 100)")
    parser.add_argument("--deterministic", action="store_true", help="take the likeliest actions")
    parser.add_argument(
        "--max-length",
        type=int,
        metavar="N",
        help="stop counting an episode after so many decisions",
    )
    parser.add_argument(
        "--config",
        metavar="FILE",
        help="take environment parameters from this file, at their last lessons",
    )
    parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON")
    add_game_arguments(parser)


def evaluate(models: list[str], as_json: bool = False, **flags: Any) -> None:
    """Measure how well models play a game."""
    scores = api.evaluate(*models, quiet=as_json, **flags)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    for behavior, score in scores.items():
        for team, own in score["teams"].items():
            print(_text(behavior + f", team {team}" * ("wins" in own), own))


def _text(title: str, score: dict[str, Any]) -> str:
    def with_margin(kind: str) -> str:
        mean = score[f"mean_{kind}"]
        return f"{mean:.3f} +/- {score[f'{kind}_interval'][1] - mean:.3f} (95%)"

    lines = {"return": with_margin("return")}
    if any(score["group_return_interval"]):
        lines["group return"] = with_margin("group_return")
    lines["length"] = f"{score['mean_length']:.1f} decisions"
    if "wins" in score:
        lines["results"] = ", ".join(f"{score[x]} {x}" for x in ("wins", "draws", "losses"))
    head = f"{title}: {score['model']}, over {score['episodes']} episodes"
    return "\n".join([head, *(f"  {name:<14}{text}" for name, text in lines.items())])
