"""The first suite's kernel against torch.compile, and against a code object built from saxpy.cu."""

from dataclasses import replace
from pathlib import Path

import first_suite
import numpy as np
import torch

from flopwatch import baselines


def from_code_object(x, y):
    out = torch.empty_like(x)
    arguments = [x, y, out, np.float32(2), np.int32(len(x))]
    baselines.launch_code_object(Path(__file__).with_name("saxpy.co"), "saxpy", [-(-len(x) // 256)], 256, arguments)
    return out


CASES = [
    replace(case, baselines={**case.baselines, "compiled": baselines.compiled(case.reference), "C++": from_code_object})
    for case in first_suite.CASES
    if case.reference
]
