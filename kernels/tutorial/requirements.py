"""What the tutorial's kernels use that some Tritons lack. It differs from pin to pin, so it is read from their code."""

import inspect
import pkgutil
from collections.abc import Collection

import triton
from packaging.version import Version

GLUON = "triton.experimental.gluon.language"
# By a word in the code, the latest first: the release that brought it, and the module or function that then has it.
RELEASED = {
    "cd_regclass": ("3.9.0", f"{GLUON}.amd.cdna3.mfma"),
    "llvm_fn_attrs": ("3.8.0", "triton.backends.amd.compiler.HIPOptions"),
    "warp_pipeline_stage": ("3.7.0", f"{GLUON}.amd"),
    "barrier": ("3.7.0", GLUON),
    "cga_layout": ("3.7.0", f"{GLUON}.PaddedSharedLayout"),
}
# Checkouts before v2.2 were written for a fork of Triton.
FORK_ONLY = {"warp_predicate": GLUON, "extract_slice": f"{GLUON}.amd.cdna3"}
FIRST_WITH_AMD_GLUON = "3.6.0"


def why_unsupported(words: Collection[str]) -> str | None:
    """None if this Triton has all that the code uses, or is so new that it should: it is a fault if one loses it."""
    version = Version(Version(triton.__version__).base_version)
    for word, holder in FORK_ONLY.items():
        if word in words and not _has(holder, word):
            return f"It needs the Triton that this checkout pins, for {word}."
    for word, (release, holder) in RELEASED.items():
        if word in words and version <= Version(release) and not _has(holder, word):
            return f"It needs Triton {release} or later, for {word}."
    if "gluon" in words and version < Version(FIRST_WITH_AMD_GLUON):
        return f"It needs Triton {FIRST_WITH_AMD_GLUON} or later."
    return None


def _has(holder: str, word: str) -> bool:
    try:
        found = pkgutil.resolve_name(holder)
    except (ImportError, AttributeError):
        return False
    return hasattr(found, word) or (callable(found) and word in inspect.signature(found).parameters)
