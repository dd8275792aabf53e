"""FP8 (e4m3) on 2x2 waves, with copies two steps ahead: the schedule of HipKittens' and Mojo's four-wave kernels.

Theirs and the tutorial's quadrant loop are one design, so this is that loop on the other 8-bit type.
"""

from dataclasses import replace

import torch

from .intra_wave import a8w8

matmul = replace(a8w8.matmul, dtypes=(torch.float8_e4m3fn,))
