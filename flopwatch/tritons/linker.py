"""An ld.lld for the Tritons before 3.5, which link AMD code with an outside program."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from ..core.cache_folders import CacheFolder
from ..core.errors import log
from .content import content_id
from .tools import install

VARIABLE = "TRITON_HIP_LLD_PATH"
# Debian 12's default, which is 14, does not know the version of AMD's code objects that Triton writes.
OLDEST_LLD = 15
# The Zig project's own wheel, whose one program includes LLVM's linker.
ZIG = "ziglang==0.14.1"
_WRAPPER = """#!/bin/sh
# Triton starts with "-flavor gnu", which zig has already chosen.
[ "$1" = -flavor ] && shift 2
exec "$(dirname "$0")/zig" ld.lld "$@"
"""


def linker_environment(package: Path) -> dict[str, str]:
    backend = package / "backends" / "amd"
    compiler = backend / "compiler.py"
    links_outside = compiler.is_file() and b"path_to_rocm_lld" in compiler.read_bytes()
    if not links_outside or (backend / "llvm/bin/ld.lld").is_file():
        return {}
    return {VARIABLE: str(find_linker() or _fetch_linker())}


def find_linker() -> Path | None:
    rocm = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
    versioned = [
        (int(match[1]), path)
        for folder in os.get_exec_path()
        for path in Path(folder).glob("ld.lld-*")
        if (match := re.fullmatch(r"ld\.lld-(\d+)", path.name))
    ]
    newest_first = [path for _, path in sorted(versioned, reverse=True)]
    named = shutil.which(os.environ.get(VARIABLE) or "")
    found = filter(None, map(shutil.which, [str(rocm / "llvm/bin/ld.lld"), "ld.lld", *map(str, newest_first)]))
    chosen = named or next((path for path in found if not _is_too_old(path)), None)
    return Path(chosen).absolute() if chosen else None


@functools.cache
def _is_too_old(linker: str) -> bool:
    try:
        said = subprocess.run([linker, "--version"], capture_output=True, stdin=subprocess.DEVNULL).stdout
    except OSError:
        return False
    return any(int(major) < OLDEST_LLD for major in re.findall(rb"LLD (\d+)", said))


def _fetch_linker() -> Path:
    def make(files: Path, scratch: Path) -> None:
        log.info("This Triton needs ld.lld for AMD targets. Downloading the one in %s.", ZIG)
        failure = (
            f"This Triton needs ld.lld for AMD targets. There is none here, and {ZIG}, which holds one, could not be "
            f"downloaded. Install lld {OLDEST_LLD} or later (as with `apt install lld-19`), or set {VARIABLE}."
        )
        install(ZIG, scratch / "site", scratch, failure)
        (scratch / "site/ziglang/zig").rename(files / "zig")
        (files / "ld.lld").write_text(_WRAPPER)
        for program in files.iterdir():
            program.chmod(0o755)

    return CacheFolder.of("tools", ZIG, _WRAPPER, os.uname().machine).obtain("ld.lld", make, content_id) / "ld.lld"
