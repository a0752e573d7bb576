"""The commands that judge and ship trained models."""

from rollick.cli.distill import add_distill_arguments, distill
from rollick.cli.evaluate import add_eval_arguments, evaluate
from rollick.cli.export import add_export_arguments, export
from rollick.cli.flags import Commands
from rollick.cli.inspect import add_inspect_arguments, inspect
from rollick.cli.rank import add_rank_arguments, rank

COMMANDS: Commands = {
    "eval": (evaluate, add_eval_arguments),
    "rank": (rank, add_rank_arguments),
    "export": (export, add_export_arguments),
    "distill": (distill, add_distill_arguments),
    "inspect": (inspect, add_inspect_arguments),
}
