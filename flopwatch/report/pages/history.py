from collections.abc import Iterator

from ..views.catalogue import Scope
from .blocks import Answer, Block
from .visit import Visit


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    yield Answer("To be written.")
