#!/bin/sh
# Usage: install.sh VENV PIP_ARGUMENTS...
# Makes a virtual environment with flopwatch and a torch that suits the machine. A torch that $PYTHON has is kept.
set -eu
venv=$1
shift
python=${PYTHON:-python3}
has() { "$1" -c "import importlib.util, sys; sys.exit(not importlib.util.find_spec('$2'))"; }
install() { "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"; }

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "flopwatch needs Python 3.11 or later. Set PYTHON.")'
[ -x "$venv/bin/python" ] || "$python" -m venv "$venv"

if has "$venv/bin/python" torch; then
    :
elif has "$python" torch; then
    # Borrowed through a path file: pip never removes what lies outside the environment.
    site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    "$python" -c 'import importlib.util, pathlib; print(pathlib.Path(importlib.util.find_spec("torch").origin).parents[1])' \
        >"$site/borrowed-torch.pth"
elif [ -e /dev/kfd ]; then
    install torch==2.13.0 --index-url https://download.pytorch.org/whl/rocm7.2
elif [ -e /dev/nvidiactl ]; then
    install torch
else
    install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu --retries 0 --timeout 10 2>/dev/null ||
        install torch==2.13.0
fi
install "$@"
