"""Ships the top-level folders kernels/ and dashboard/ inside the flopwatch package."""

from setuptools import find_packages, setup

FOLDERS = {"flopwatch": "flopwatch", "flopwatch.kernels": "kernels", "flopwatch.dashboard": "dashboard"}

setup(
    package_dir=FOLDERS,
    packages=[
        name
        for package, folder in FOLDERS.items()
        for name in (package, *(f"{package}.{child}" for child in find_packages(folder)))
    ],
    package_data={"": ["*.csv", "*.js", "py.typed", ".streamlit/*.toml", "templates/*"]},
)
