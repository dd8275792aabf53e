"""Whether this machine is fit to be a runner."""

import importlib.util
import os
import runpy
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Literal, NamedTuple

from ..core import cache
from ..core.files import GIB
from ..core.schema import POWER
from ..core.workers import WorkerError
from ..measure.client import GpuClient
from ..measure.gpu.lock import exclusive
from ..measure.gpu.presence import ROCM_TORCH
from ..measure.workload import FoundGpu, GpuHealth
from ..targets import TARGETS

# A Triton is up to 1 GB, and a source build needs room for LLVM.
LEAST_FREE_BYTES = 20 * GIB
# With more noise than this in one round, a verdict on 1% runs out of budget.
MOST_NOISE = 0.02
TIMEOUT_SECONDS = 300
DEVICE_PATTERNS = ("kfd", "dri/renderD*", "nvidiactl", "nvidia[0-9]*")
ROCM_AMDSMI = "Install the amdsmi that comes with ROCm: `pip install /opt/rocm/share/amd_smi`."


class Diagnosis(NamedTuple):
    check: str
    status: Literal["ok", "warning", "fault"]
    found: str
    remedy: str | None = None


def examine(devices: Path = Path("/dev"), gpu: GpuClient | None = None) -> list[Diagnosis]:
    """A caller that has a GPU client lends it, so that its worker does not count as another process."""
    diagnoses = [_git(), _disk(), _permissions(devices), *_amdsmi(), _torch(devices)]
    if diagnoses[-1].found == "not installed":
        return diagnoses
    with nullcontext(gpu) if gpu else closing(GpuClient(TIMEOUT_SECONDS)) as client:
        return [*diagnoses, *_driver(client)]


def _driver(gpu: GpuClient) -> list[Diagnosis]:
    if isinstance(card := gpu.found, str):
        remedy = "Load the driver, and give a container its devices (docs/how-to/runners.md)."
        return [Diagnosis("driver", "fault", card, remedy)]
    try:
        with exclusive(card.address):
            is_busy, health = gpu.is_busy(), gpu.call(None, "health")
            gpu.call(None, "clear")
    except WorkerError as error:
        remedy = "See the kernel's log (dmesg), and match torch to the driver."
        return [Diagnosis("driver", "fault", str(error), remedy)]
    return list(_gpu(card, is_busy, health))


def _diagnose(
    check: str, is_fine: object, found: str, remedy: str, otherwise: Literal["warning", "fault"] = "fault"
) -> Diagnosis:
    return Diagnosis(check, "ok", found) if is_fine else Diagnosis(check, otherwise, found, remedy)


def _git() -> Diagnosis:
    path = shutil.which("git")
    return _diagnose("git", path, path or "not found", "Install git, which commits, the gate and the nightly need.")


def _disk() -> Diagnosis:
    nearest = next(folder for folder in (cache.root(), *cache.root().parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        return Diagnosis("cache", "fault", f"{nearest} is not writable", "Set FLOPWATCH_CACHE to a folder that is.")
    free, remedy = (
        shutil.disk_usage(nearest).free,
        "Run `flopwatch cache prune --max-size 20G`, or set FLOPWATCH_CACHE.",
    )
    return _diagnose(
        "cache", free >= LEAST_FREE_BYTES, f"{free / GIB:.0f} GiB free for {cache.root()}", remedy, "warning"
    )


def _permissions(devices: Path) -> Diagnosis:
    files = [path for pattern in DEVICE_PATTERNS for path in devices.glob(pattern)]
    closed = [str(path) for path in files if not os.access(path, os.R_OK | os.W_OK)]
    found = f"cannot open {', '.join(closed)}" if closed else f"{len(files)} GPU device files, none closed to this user"
    return _diagnose(
        "permissions", not closed, found, "Add the user to the groups video and render, then log in again."
    )


def _torch(devices: Path) -> Diagnosis:
    spec = importlib.util.find_spec("torch")
    if not (spec and spec.origin):
        return Diagnosis("torch", "fault", "not installed", ROCM_TORCH)
    # Read alone, since a broken torch must not take the doctor down.
    build = runpy.run_path(str(Path(spec.origin).with_name("version.py")))
    needs = [kind for file, kind in (("kfd", "hip"), ("nvidiactl", "cuda")) if (devices / file).exists()]
    version, fits = build["__version__"], not needs or any(map(build.get, needs))
    return _diagnose("torch", fits, version, f"This build is not for the GPU here. {ROCM_TORCH}")


def _amdsmi() -> list[Diagnosis]:
    """Nothing if it is not installed. It may find its library only once torch has loaded that."""
    if importlib.util.find_spec("amdsmi") is None:
        return []
    complaints = []
    for modules in ("amdsmi", "torch, amdsmi"):
        done = subprocess.run([sys.executable, "-P", "-c", f"import {modules}"], capture_output=True, text=True)
        if not done.returncode:
            return [Diagnosis("amdsmi", "ok", "it finds its library")]
        complaints.append(done.stderr.strip().rpartition("\n")[2])
    found = f"it cannot load libamd_smi.so, which also stops `import torch` on ROCm ({complaints[0]})"
    return [Diagnosis("amdsmi", "fault", found, f"Run `pip uninstall amdsmi`. {ROCM_AMDSMI}")]


def _gpu(card: FoundGpu, is_busy: bool, health: GpuHealth) -> Iterator[Diagnosis]:
    target, conditions = card.target, health.conditions
    software = ", ".join(f"{name} {version}" for name, version in card.software.items())
    found = f"{target.card} ({target.name}) at {card.address}; {software}"
    yield _diagnose("driver", not card.stand_in, found, "It is a stand-in: unset TRITON_LIBHIP_PATH.", "warning")

    mode = card.software.get("partition")
    is_whole = not target.can_be_partitioned or (
        mode in (None, "SPX") and target.processors >= TARGETS[target.name].processors
    )
    remedy = "This is a part of the GPU. Its owner can run `amd-smi set --compute-partition SPX`."
    yield _diagnose("partition", is_whole, f"{target.processors} processors{f', mode {mode}' if mode else ''}", remedy)

    library = ROCM_AMDSMI if target.backend == "hip" else "Install nvidia-ml-py."
    if health.processes is None:
        yield Diagnosis("other processes", "warning", "unknown", library)
    else:
        found = "another is using the GPU" if is_busy else "none is using the GPU"
        yield _diagnose("other processes", not is_busy, found, "Stop it, or give the runner a GPU of its own.")
    if conditions.clock_mhz is None:
        yield Diagnosis("clocks", "warning", "unknown", library)
    else:
        limits = f", held down by {' and '.join(sorted(conditions.throttling))}" if conditions.throttling else ""
        found = f"{conditions.clock_mhz:.0f} MHz under load{limits}"
        yield _diagnose(
            "clocks", (conditions.throttling or set()) <= {POWER}, found, "Check the cooling and the power supply."
        )
    remedy = "Stop other work on this GPU and its host, or raise the floor and --budget."
    yield _diagnose(
        "noise", health.noise <= MOST_NOISE, f"{health.noise:.2%} in one round of a GEMM against itself", remedy
    )
