"""The command line. Heavy libraries load inside the commands, so that `--help` is quick."""

from mlflow_pseudo_odds.cli.commands import main

__all__ = ["main"]
