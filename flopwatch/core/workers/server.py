"""A worker's side: answers calls until its parent goes."""

import contextlib
import fcntl
import os
import pickle
import pkgutil
import resource
import sys
from multiprocessing.connection import Connection
from typing import Any

from ..errors import UserError, explain, explained, shorten
from .optional import OptionalPackage
from .reports import KINDS, listen
from .stack import giving_up_for, print_stack_at_death

# A pipe keeps so short a message whole, whichever thread or child of the job sends it.
MAX_PROGRESS_CHARS = 300
# A reason may be shortened again on its way into a reply, but keeps this much of its start.
TELLING_CHARS = 200


def serve(connection: Connection) -> None:
    while True:
        function, args, fork = connection.recv()
        (_answer_in_fork if fork else _answer)(connection, function, args)


def _answer(connection: Connection, function: str, args: tuple[Any, ...]) -> None:
    """Sends the job's signs of life, then the tracebacks behind its reply, then the reply."""
    explained.clear()
    listen("progress", lambda doing: connection.send(("progress", shorten(doing, MAX_PROGRESS_CHARS))))
    reply = pickle.dumps(_reply(function, args))
    for reason, text in explained.items():
        # The job may have got over an error, and then its reply does not speak of it.
        if reason[:TELLING_CHARS].encode(errors="surrogatepass") in reply:
            connection.send(("traceback", text))
    connection.send_bytes(reply)


def _reply(function: str, args: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "value", pkgutil.resolve_name(function)(*args)
    except UserError as error:
        return "usage", str(error)
    except BaseException as error:
        return "error", explain(error)


def _answer_in_fork(connection: Connection, function: str, args: tuple[Any, ...]) -> None:
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            _answer(Connection(writing), function, args)
        finally:
            os._exit(0)
    os.close(writing)
    reply = None
    with Connection(reading) as pipe, giving_up_for(child), contextlib.suppress(EOFError, OSError):
        while (message := pipe.recv())[0] in KINDS:
            connection.send(message)
        reply = message
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    connection.send(reply or ("exit", status))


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
    print_stack_at_death()
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])))
