"""Tiny Tritons: as files, wheels and git repositories."""

import base64
import hashlib
import os
import subprocess
import sys
import zipfile

COPY = "cp -r python/triton {out}"


def package(version="3.6.0", mark="a"):
    return {
        "triton/__init__.py": f"__version__ = '{version}'\nMARK = '{mark}'\n",
        "triton/backends/amd/compiler.py": "",
        "triton/backends/amd/driver.py": "",
    }


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def wheel(folder, version="3.6.0", files=None, name="triton"):
    metadata = f"{name}-{version}.dist-info"
    files = (files or package(version)) | {
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{metadata}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = "".join(f"{path},sha256={_hash(text)},{len(text)}\n" for path, text in files.items())
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in (files | {f"{metadata}/RECORD": f"{record}{metadata}/RECORD,,\n"}).items():
            archive.writestr(member, text)
    return path


def _hash(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def git(repo, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=repo, text=True).strip()


def commit(repo, subject, files=None):
    """Commits a Triton under python/ whose MARK is the subject, and returns the hash."""
    if not (repo / ".git").exists():
        repo.mkdir(exist_ok=True)
        git(repo, "init", "-q", "-b", "main")
    write(repo / "python", package(mark=subject))
    write(repo, files or {})
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", subject)
    return git(repo, "rev-parse", "HEAD")


def python(code, environment=None):
    return subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | (environment or {}), text=True
    ).strip()


def mark(triton):
    return python("import triton; print(triton.MARK)", triton.environment("sm90"))
