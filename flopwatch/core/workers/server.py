"""A worker's side: answers calls until its parent goes."""

import contextlib
import fcntl
import os
import pkgutil
import resource
import sys
from multiprocessing.connection import Connection
from typing import Any

from ..errors import UserError, explain
from .optional import OptionalPackage


def serve(connection: Connection) -> None:
    while True:
        function, args, fork = connection.recv()
        connection.send(_in_fork(function, args) if fork else _answer(function, args))


def _answer(function: str, args: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "value", pkgutil.resolve_name(function)(*args)
    except UserError as error:
        return "usage", str(error)
    except BaseException as error:
        return "error", explain(error)


def _in_fork(function: str, args: tuple[Any, ...]) -> tuple[str, Any]:
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            Connection(writing).send(_answer(function, args))
        finally:
            os._exit(0)
    os.close(writing)
    reply = None
    with Connection(reading) as pipe, contextlib.suppress(EOFError, OSError):
        reply = pipe.recv()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return reply or ("exit", status)


def _die_with_parent(lifeline: int) -> None:
    """When the parent's end of the pipe closes, the kernel sends this group SIGIO, which ends even a hung call."""
    with contextlib.suppress(OSError):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


if __name__ == "__main__":
    _die_with_parent(int(sys.argv[2]))
    # A crashing case should leave neither a core file nor bytecode in the user's checkout.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.dont_write_bytecode = True
    # A ROCm build of torch imports amdsmi, and dies of the KeyError that it raises without its library.
    sys.meta_path.insert(0, OptionalPackage("amdsmi"))
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])))
