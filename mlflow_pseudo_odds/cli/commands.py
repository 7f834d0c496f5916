"""`explain`, `review`, `rows` and `demo`."""

import importlib
import logging
import os
import shlex
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mlflow_pseudo_odds.cli.flags import FILE_FLAGS, Command, options_from, with_options
from mlflow_pseudo_odds.errors import PseudoOddsError, PseudoOddsWarning, without_credentials

if TYPE_CHECKING:
    from mlflow_pseudo_odds.explanation import Explanation

POLICY_BREACHED = 3
UI_ADDRESS = "http://127.0.0.1:5000"
_NOT_FOR_ROWS = ["baseline", "baseline_options", "policy", "by", "pairs", "held_out", "recipe"]
_NOT_FOR_ROWS += ["pdp_rows", "ice_lines", "charts", "prefix"]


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
    with _plain_messages():
        from mlflow_pseudo_odds.api import explain

        if output_dir is None:
            _choose_experiment(flags["experiment"])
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
    with ExitStack() as stack:
        with _signals_held():  # until an earlier verdict is off the version
            options = options_from(flags)
            stack.enter_context(_plain_messages())
            from mlflow_pseudo_odds.tracking.reviewing import begin_review

            review = begin_review(model_uri, options)
        _choose_experiment(flags["experiment"])
        explanation = review.finish(_data_file(data, flags), target or None)
        _show(explanation)
    _exit_by_verdict(explanation)


@main.command("rows")
@click.argument("model_uri")
@click.argument("rows", type=click.Path(path_type=Path))
@click.option(
    "--data",
    type=click.Path(path_type=Path),
    required=True,
    help="The file that gives the references.",
)
@click.option("--target", metavar="COLUMN", help="The column of that file that holds the outcome.")
@click.option("--id", "index", metavar="COLUMN", help="The column that names each row.")
@click.option(
    "--top", type=click.IntRange(1), help="How many reasons to give. Default: 4, or all in a file."
)
@click.option(
    "--output",
    "file",
    type=click.Path(path_type=Path),
    help="Write a CSV or Parquet file, and print nothing.",
)
@partial(with_options, spelt=dict.fromkeys(_NOT_FOR_ROWS) | {"output": "model-output"})
def rows_command(
    model_uri: str,
    rows: Path,
    data: Path,
    target: str | None,
    index: str | None,
    top: int | None,
    file: Path | None,
    **flags: Any,
) -> None:
    """Tell why a model scores each row of a file as it does. Nothing is logged."""
    options = options_from(flags)
    with _plain_messages():
        from mlflow_pseudo_odds.api import explain_rows
        from mlflow_pseudo_odds.cli.row_output import check_output, write_reasons

        if file:
            check_output(file, [rows, data])
        asked = _data_file(rows, flags, index)
        result = explain_rows(model_uri, asked, _data_file(data, flags), target, **options)
        if file:
            write_reasons(result.stories, top, file)
        else:
            for story in result.each_story(top or 4):
                click.echo(f"{story}\n")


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
def _plain_messages() -> Iterator[None]:
    """Errors and warnings as sentences, with no traceback and no chatter from MLflow."""
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # The URL may hold a password.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    importlib.import_module("mlflow")  # which sets its own level as it loads
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", PseudoOddsWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Warning: {message}", err=True
            )
            yield
    except (PseudoOddsError, OSError) as error:
        raise click.ClickException(without_credentials(str(error))) from None


@contextmanager
def _signals_held() -> Iterator[None]:
    """Put off a first Ctrl-C, or a cancelled job's SIGTERM, to the end. A second acts at once."""
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    usual = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM) if is_main}

    def hold(number: int, _: object) -> None:
        held.append(number)
        signal.signal(number, usual[signal.Signals(number)])

    for each in usual:
        signal.signal(each, hold)
    try:
        yield
    finally:
        for each, handler in usual.items():
            signal.signal(each, handler)
        for number in held:
            signal.raise_signal(number)


def _choose_experiment(name: str | None) -> None:
    import mlflow

    from mlflow_pseudo_odds.tracking.store import store_calls

    if name and "MLFLOW_RUN_ID" not in os.environ:  # `mlflow run` has chosen already
        with store_calls():
            mlflow.set_experiment(name)


def _data_file(path: Path, flags: dict[str, Any], index: str | None = None) -> Any:
    from mlflow_pseudo_odds.prepare.sources import DataFile

    return DataFile(path, {name: flags[name] for name in FILE_FLAGS if flags[name]}, index)


def _show(explanation: "Explanation", folder: Path | None = None) -> None:
    import mlflow

    from mlflow_pseudo_odds.results.storage import front_page
    from mlflow_pseudo_odds.tracking.runs import report_link

    click.echo(f"{explanation!r}\n")
    if explanation.run_id is None:
        click.echo(f"Open {Path(folder or '.') / front_page(explanation.result)}")
        return
    store = without_credentials(mlflow.get_tracking_uri())
    link = report_link(explanation.run_id, explanation.result)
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
