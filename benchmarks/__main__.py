"""`python -m benchmarks [suite ...]` prints each suite's table as Markdown."""

import importlib
import os
import platform
import sys

SUITES = (
    "textbook",
    "registered",
    "sizes",
    "wide",
    "rows",
    "outcomes",
    "opaque",
    "woodelf",
    "evaluate",
    "scale",
    "sweep",
)

if __name__ == "__main__":
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in sys.argv[1:] or SUITES:
        suite = importlib.import_module(f"benchmarks.{name}")
        print(f"\n{suite.__doc__}\n")
        suite.main()
