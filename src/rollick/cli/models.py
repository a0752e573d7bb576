"""The commands that judge and ship trained models."""

from rollick.cli.evaluate import add_eval_arguments, evaluate
from rollick.cli.export import add_export_arguments, export
from rollick.cli.flags import Commands

COMMANDS: Commands = {
    "eval": (evaluate, add_eval_arguments),
    "export": (export, add_export_arguments),
}
