"""The tests on other versions. `make matrix` runs all; CI runs the oldest and the newest."""

import tomllib
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.error_on_missing_interpreters = True

REQUIREMENTS = tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]
# Older MLflow releases admit SQLAlchemy 2.1, but fail with it.
OLD_SQLALCHEMY = "sqlalchemy<2.1"


def run_tests(session, *pins):
    session.install("--editable", ".[test]", *pins)
    session.run(
        "pytest",
        "-n",
        "auto",
        "--dist",
        "loadfile",
        *(session.posargs or ["--ignore", "tests/heavy"]),
    )


@nox.session(python="3.11", tags=["ci"])
def oldest(session):
    """Every dependency at its declared lower bound."""
    run_tests(session, *(each.replace(">=", "==") for each in REQUIREMENTS), OLD_SQLALCHEMY)


@nox.session(python="3.12")
def between(session):
    run_tests(session, "mlflow==3.1.*", "pandas==2.3.*", OLD_SQLALCHEMY)


@nox.session(python="3.13", tags=["ci"])
def newest(session):
    run_tests(session)
