"""A wheel, an sdist and a git URL each install outside the checkout, and work there."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]
USES_THE_PACKAGE = """
import importlib.resources, mlflow_pseudo_odds
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

X, y = load_iris(return_X_y=True, as_frame=True)
result = mlflow_pseudo_odds.explain(RandomForestClassifier(5).fit(X, y), X, engine="fast")
package = importlib.resources.files("mlflow_pseudo_odds")
print(result.to_dict()["provenance"]["engine"], "site-packages" in str(package))
print(len(list((package / "schemas").iterdir())), (package / "py.typed").is_file())
"""


def run(*command, folder, **environment):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")
    }
    environment = inherited | {"MLFLOW_DISABLE_TELEMETRY": "true"} | environment
    finished = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    run(*UV, "build", "--out-dir", folder, folder=PROJECT)
    return {
        "wheel": next(folder.glob("*.whl")),
        "sdist": next(folder.glob("*.tar.gz")),
        "git": f"git+{PROJECT.as_uri()}",
    }


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_an_install_runs_the_demo_and_the_compiled_engine(sources, source, tmp_path):
    scripts = tmp_path / "environment/bin"
    run(*UV, "venv", "--python", sys.executable, "environment", folder=tmp_path)
    run(*UV, "pip", "install", "--python", scripts / "python", sources[source], folder=tmp_path)
    assert "Odds ratio" in run(scripts / "mlflow-pseudo-odds", "demo", folder=tmp_path)
    assert (
        len(list(tmp_path.glob("pseudo-odds-demo/artifacts/*/artifacts/pseudo_odds/report.html")))
        == 1
    )

    # As in a read-only install: neither the package nor the user's home can hold Numba's cache.
    (trees,) = tmp_path.glob("environment/lib/*/site-packages/mlflow_pseudo_odds/engines/trees")
    shutil.rmtree(trees / "__pycache__", ignore_errors=True)
    (trees / "__pycache__").touch()
    printed = run(
        scripts / "python", "-c", USES_THE_PACKAGE, folder=tmp_path, XDG_CACHE_HOME=os.devnull
    )
    assert printed.split() == ["trees", "True", "3", "True"]
    shutil.rmtree(tmp_path / "environment")
