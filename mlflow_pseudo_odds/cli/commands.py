"""`explain`, `review` and `demo`."""

import logging
import os
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mlflow_pseudo_odds.cli.flags import FILE_FLAGS, Command, options_from, with_options
from mlflow_pseudo_odds.errors import PseudoOddsError, PseudoOddsWarning, without_credentials

if TYPE_CHECKING:
    from mlflow_pseudo_odds.explanation import Explanation

POLICY_BREACHED = 3
UI_ADDRESS = "http://127.0.0.1:5000"


# `mlflow run` passes `-P grid_points=30` on as `--grid_points 30`.
@click.group(
    context_settings={
        "token_normalize_func": lambda flag: flag.replace("_", "-"),
        "max_content_width": 100,
    }
)
@click.version_option(package_name="mlflow-pseudo-odds")
def main() -> None:
    """Odds ratios, partial dependence and ICE for any model in an MLflow registry.

    Exit status: 0 done, 1 could not run, 2 usage, 3 policy breached.
    """


def _on_a_model_and_a_file(command: Command) -> Command:
    for add in (
        with_options,
        click.option("--experiment", metavar="NAME", help="The experiment to log the run in."),
        click.option("--target", metavar="COLUMN", help="The column that holds the outcome."),
        click.argument("data", type=click.Path(path_type=Path)),
        click.argument("model_uri"),
    ):
        command = add(command)
    return command


@main.command("explain")
@click.option(
    "--output-dir", type=click.Path(path_type=Path), help="Write files here, and log no run."
)
@_on_a_model_and_a_file
def explain_command(
    model_uri: str, data: Path, target: str | None, output_dir: Path | None, **flags: Any
) -> None:
    """Explain a model on a CSV, TSV, Parquet or Excel file."""
    options = options_from(flags)
    with _plain_messages(flags["experiment"] if output_dir is None else None):
        from mlflow_pseudo_odds.api import explain

        explanation = explain(model_uri, _data_file(data, flags), target or None, **options)
        if output_dir is None:
            explanation.log()
        else:
            explanation.save(output_dir)
        _show(explanation, output_dir)
    _exit_by_verdict(explanation)


@main.command("review")
@_on_a_model_and_a_file
def review_command(model_uri: str, data: Path, target: str | None, **flags: Any) -> None:
    """Explain a registered version, check it, and mark it with the verdict."""
    options = options_from(flags)
    with _plain_messages(flags["experiment"]):
        from mlflow_pseudo_odds.tracking.reviewing import review_version

        explanation = review_version(model_uri, _data_file(data, flags), target or None, **options)
        _show(explanation)
    _exit_by_verdict(explanation)


@main.command("demo")
@click.option(
    "--folder",
    type=click.Path(path_type=Path),
    default="pseudo-odds-demo",
    show_default=True,
    help="Where to keep the demo's MLflow store.",
)
def demo_command(folder: Path) -> None:
    """Train, register and explain a model on bundled data. Needs no network."""
    with _plain_messages():
        from mlflow_pseudo_odds.cli.demo import run_demo

        _show(run_demo(folder))


@contextmanager
def _plain_messages(experiment: str | None = None) -> Iterator[None]:
    """Errors and warnings as sentences, with no traceback and no chatter from MLflow."""
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault(
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true"
    )  # it may hold a password
    import mlflow

    from mlflow_pseudo_odds.tracking.runs import failing_promptly

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings(), failing_promptly():
            warnings.simplefilter("always", PseudoOddsWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Warning: {message}", err=True
            )
            if experiment and "MLFLOW_RUN_ID" not in os.environ:  # `mlflow run` has chosen already
                mlflow.set_experiment(experiment)
            yield
    except PseudoOddsError as error:
        raise click.ClickException(str(error)) from None


def _data_file(path: Path, flags: dict[str, Any]) -> Any:
    from mlflow_pseudo_odds.prepare.sources import DataFile

    return DataFile(path, {name: flags[name] for name in FILE_FLAGS if flags[name]})


def _show(explanation: "Explanation", folder: Path | None = None) -> None:
    import mlflow

    from mlflow_pseudo_odds.tracking.runs import report_link

    click.echo(f"{explanation!r}\n")
    if explanation.run_id is None:
        click.echo(f"Open {Path(folder or '.') / explanation.result.front_page}")
        return
    store, link = (
        without_credentials(mlflow.get_tracking_uri()),
        report_link(explanation.run_id, explanation.result),
    )
    if store.startswith("http"):
        click.echo(f"Open {store.rstrip('/')}/{link}")
        return
    beside_python = Path(sys.executable).with_name("mlflow")
    program = str(beside_python) if beside_python.exists() else "mlflow"
    click.echo(
        f"Start the MLflow UI:\n  {shlex.join([program, 'ui', '--backend-store-uri', store])}"
    )
    click.echo(f"Then open:\n  {UI_ADDRESS}/{link}")


def _exit_by_verdict(explanation: "Explanation") -> None:
    if explanation.passed is False:
        sys.exit(POLICY_BREACHED)
