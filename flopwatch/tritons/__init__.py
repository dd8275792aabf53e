"""Getting a Triton from a SPEC: a release, a commit, a wheel, a folder or the installed one."""

from .installation import Triton
from .provider import RELEASES, Provider, default_spec
from .tools import Unbuildable

__all__ = ["RELEASES", "Provider", "Triton", "Unbuildable", "default_spec"]
