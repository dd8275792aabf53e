"""How the server is started, and how the app learns what it was started with."""

import gc
import importlib
import os
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from flopwatch.core.errors import UserError

RESULTS_VARIABLE = "FLOPWATCH_RESULTS"
WRITABLE_VARIABLE = "FLOPWATCH_WRITABLE"


def serve(folders: Sequence[Path], address: str, port: int, writable: bool) -> None:
    try:
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on {address}:{port} ({error.strerror}). Choose another --port or --address."
        ) from None
    os.environ[RESULTS_VARIABLE] = "\n".join(str(path.absolute()) for path in folders)
    os.environ[WRITABLE_VARIABLE] = "1" * writable
    # Nothing here needs linear algebra's threads, which spin for a while when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what reading a long history has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports make many objects and no garbage, so collecting would only slow them.
    gc.disable()
    streamlit = importlib.import_module("streamlit.web.cli")
    _skip_search_for_components()
    threading.Thread(target=_warm_up, args=(address, port), daemon=True).start()
    # The user's own Streamlit settings must not turn these back.
    options = [f"--server.address={address}", f"--server.port={port}", "--browser.gatherUsageStats=false"]
    streamlit.main(["run", str(Path(__file__).with_name("app.py")), *options], prog_name="streamlit")


def _skip_search_for_components() -> None:
    """Before it listens, Streamlit reads every installed package's metadata. The app uses none of their components."""
    with suppress(ImportError):
        vars(importlib.import_module("streamlit.components.v2.manifest_scanner"))["scan_component_manifests"] = list


def _warm_up(address: str, port: int) -> None:
    """Imports the pages and reads the results while the browser loads its scripts, which it cannot do any sooner."""
    _wait_for_server(address, port)
    # Each wait of the server for this thread lasts that long, and it has many small files to send.
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 20)
    try:
        importlib.import_module(f"{__package__}.shell")
    finally:
        sys.setswitchinterval(usual)
        # Streamlit collects after every page, and would go through all that was imported each time.
        gc.freeze()
        gc.enable()
    importlib.import_module(f"{__package__}.data").keep_loaded()


def _wait_for_server(address: str, port: int) -> None:
    for _ in range(100):
        with suppress(OSError), socket.create_connection((address, port), timeout=0.01):
            return
        time.sleep(0.02)


def given_folders() -> list[Path]:
    return [Path(line) for line in os.environ.get(RESULTS_VARIABLE, "").splitlines()]


def is_writable() -> bool:
    return os.environ.get(WRITABLE_VARIABLE, "").lower() in ("1", "true", "yes")
