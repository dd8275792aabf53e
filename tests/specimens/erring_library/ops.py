import triton
import triton.language as tl


def refuse(x):
    raise ValueError("No such layout.")  # library


@triton.jit
def no_such_axis():
    return tl.sum(tl.arange(0, 4), axis=3)  # nested
