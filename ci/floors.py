"""Prints pip constraints that hold each dependency at the floor which pyproject.toml declares for it.

They are exact, so a floor that was never released, or that another dependency rules out, fails to install.
"""

import tomllib
from pathlib import Path

# A machine brings its own torch, and the tests fetch the oldest Triton themselves.
EXTRAS = ("dask", "test")


def floors(pyproject: Path) -> list[str]:
    project = tomllib.loads(pyproject.read_text())["project"]
    groups = [project["dependencies"], *(project["optional-dependencies"][extra] for extra in EXTRAS)]
    return [requirement.replace(">=", "==") for group in groups for requirement in group]


if __name__ == "__main__":
    print(*floors(Path(__file__).parents[1] / "pyproject.toml"), sep="\n")
