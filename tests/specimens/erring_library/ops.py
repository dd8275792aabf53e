import triton
import triton.language as tl


def refuse(x):
    raise ValueError("No such layout.")  # library


@triton.jit
def odd_range():
    return tl.arange(0, 3)  # nested
