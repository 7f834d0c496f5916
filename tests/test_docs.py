"""The manual's code runs, its links lead somewhere, and its options are the code's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow.exceptions import MlflowException
from sklearn.linear_model import LogisticRegression
from support import loans, pipeline, register

from mlflow_pseudo_odds.options import Options

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def reader(store, tmp_path, monkeypatch):
    """What the manual assumes: two versions of a model, their data and a policy."""
    X, y = loans(400)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    X.assign(bad=y).to_csv("loans.csv", index=False)
    Path("policy.yaml").write_text(blocks(ROOT / "docs/policy.md", "yaml")[0])
    try:
        store.get_registered_model("credit")
    except MlflowException:
        for alias, strength in (("champion", 1), ("challenger", 0.9)):
            uri = register(pipeline(LogisticRegression(C=strength)).fit(X, y), X, "credit")
            store.set_registered_model_alias("credit", alias, uri[-1])
    return {"df": X.assign(bad=y)}


@pytest.mark.filterwarnings("ignore:Hint:")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|bash)")], ids=lambda p: p.name
)
def test_code_blocks_run(page, reader):
    """Blocks marked `sh` are `make` and `mlflow run`, which have tests of their own."""
    for code in blocks(page, "python"):
        if "spark" not in code:  # run with the Spark tests
            exec(code, reader)
    for script in blocks(page, "bash"):
        finished = subprocess.run(
            ["bash", "-ec", script], capture_output=True, text=True, check=False
        )
        assert finished.returncode == 0, finished.stdout + finished.stderr


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower(), (
                page,
                anchor,
            )


def test_the_options_page_matches_the_code():
    listed = re.findall(
        r"^\| `(\w+)` \| `(.*?)` \| (.*) \|$", (ROOT / "docs/options.md").read_text(), re.MULTILINE
    )
    assert listed == [
        (
            name,
            repr(field.get_default(call_default_factory=True)).replace("'", '"'),
            field.description,
        )
        for name, field in Options.model_fields.items()
    ]
