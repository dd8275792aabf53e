"""A git repository of Tritons with planted faults, for the figure and the tests of bisection.

Each commit is the installed Triton, made to force some launch options. So it really changes the machine code of the
suite below.
"""

import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from flopwatch.tritons.installation import installed_folder

BUILD_COMMAND = "test ! -e BROKEN && cp -r python/triton {out}"
PACKAGE = """
__version__ = '3.9.0'
# Commit {number}
__path__ = [{real!r}]
__file__ = __path__[0] + "/__init__.py"
exec(compile(open(__file__).read(), __file__, "exec"))

def _run(self, *args, _real=JITFunction.run, **options):
    return _real(self, *args, **options | {options!r})

JITFunction.run = _run
"""
SUITE = """
import torch, triton, triton.language as tl
from flopwatch import Case

@triton.jit
def gemm(A, B, C, K, SKIP: tl.constexpr = 0, REPEAT: tl.constexpr = 1):
    m, n, k = tl.arange(0, 128), tl.arange(0, 256), tl.arange(0, 32)
    for _ in range(REPEAT):
        total = tl.zeros((128, 256), tl.float32)
        for start in range(SKIP, K, 32):
            a = tl.load(A + m[:, None] * K + start + k[None, :])
            total = tl.dot(a, tl.load(B + n[None, :] * K + start + k[:, None]), total)
        tl.store(C + m[:, None] * 256 + n[None, :], total)

def launch(a, b):
    c = torch.empty(128, 256, device=a.device)
    gemm[(1,)](a, b, c, a.shape[1], num_warps=4, num_stages=1)
    return c

def inputs(device):
    return [torch.randn(rows, 64, device=device).half() for rows in (128, 256)]

CASES = [Case("gemm", inputs, launch, lambda a, b: a.float() @ b.float().T, flops=2 * 128 * 256 * 64)]
"""
# Launch options that a commit may force.
SPILLING, WRONG = {"num_warps": 1}, {"SKIP": 32}


def plant(
    folder: Path, length: int, forced: Mapping[int, Mapping[str, int]], broken: Collection[int] = ()
) -> list[str]:
    """The commits' hashes, oldest first. Each forces the options given for it, or else those of its parent."""
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    real, stream = f"{installed_folder()}/triton", []
    options: Mapping[str, int] = {}
    for number in range(length):
        options = forced.get(number, options)
        subject, package = f"Change {number}", PACKAGE.format(number=number, real=real, options=dict(options))
        stream += [
            f"commit refs/heads/main\ncommitter Test <test@example.invalid> {1_780_000_000 + 86_400 * number} +0000",
            f"data {len(subject)}\n{subject}",
            f"M 644 inline python/triton/__init__.py\ndata {len(package)}\n{package}",
            "M 644 inline BROKEN\ndata 0\n" if number in broken else "D BROKEN",
        ]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="\n".join(stream) + "\n", text=True, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=folder, check=True)
    return subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=folder, text=True).split()
