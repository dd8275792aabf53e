"""How the server is started, and how the app learns what it was started with."""

import importlib
import os
import socket
import threading
from collections.abc import Sequence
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
    streamlit = importlib.import_module("streamlit.web.cli")
    # The results are read while the server starts and the browser loads its scripts.
    threading.Thread(target=lambda: importlib.import_module(f"{__package__}.data").preload(), daemon=True).start()
    # The user's own Streamlit settings must not turn these back.
    options = [f"--server.address={address}", f"--server.port={port}", "--browser.gatherUsageStats=false"]
    streamlit.main(["run", str(Path(__file__).with_name("app.py")), *options], prog_name="streamlit")


def given_folders() -> list[Path]:
    return [Path(line) for line in os.environ.get(RESULTS_VARIABLE, "").splitlines()]


def is_writable() -> bool:
    return os.environ.get(WRITABLE_VARIABLE, "").lower() in ("1", "true", "yes")
