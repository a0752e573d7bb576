"""The commands that set up an editor and a shell: `rollick schema` and `completion`."""

import argparse
import json

import argcomplete


def add_schema_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the manual's page instead")


def schema(markdown: bool) -> None:
    """Print a JSON Schema of the configuration, for editors."""
    from rollick.config.reference import json_schema, manual_page

    print(manual_page() if markdown else json.dumps(json_schema(), indent=2))


def add_completion_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "shell", choices=("bash", "zsh", "fish", "powershell"), help="the shell that you use"
    )


def completion(shell: str) -> None:
    """Print the script that makes a shell complete Rollick's commands and flags."""
    print(argcomplete.shellcode(["rollick"], shell=shell))
