"""The parts of a script that are the same for every case."""

# The names that these parts define.
RESERVED = frozenset(
    {"DEVICE", "TOLERANCES", "check", "launch", "main", "make_inputs", "reference", "scales"}
    | {"seeded_inputs", "tensors", "unwritten", "inputs"}
)

COMPILING = '''"""Triton cannot compile this kernel for {target}. Run it with Python: it needs no GPU.

It exits with 0 if the kernel compiles.
"""'''

RUNNING = '''"""These kernels {symptom} on {target}. Run it with Python on such a GPU.

It exits with 0 if their output agrees with the reference.
"""'''

RUNNING_ALONE = '''"""These kernels {symptom} on {target}. Run it on such a GPU, first under the good Triton.

They have no reference, so the first run saves its outputs beside this file. It exits with 0 if they agree with those.
"""'''

NO_REFERENCE = """\
def reference(*inputs):
    return []"""

WITHOUT_GPU = """\
if __name__ == "__main__":
    # All that Triton asks of a driver before it compiles.
    target = {GPUTarget}("{backend}", {arch}, {warp_size})
    answers = dict(get_current_target=lambda: target, get_current_device=lambda: 0, get_current_stream=lambda _: 0)
    triton.runtime.driver.set_active({SimpleNamespace}(**answers))
    launch()
    print("It compiles with Triton", triton.__version__)"""

FITS = 'assert compiled.metadata.shared <= {limit}, f"It needs {{compiled.metadata.shared}} bytes of shared memory."'

DEVICE = 'DEVICE = torch.device("cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda")'

ALLOCATOR = "triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=DEVICE))"

UNWRITTEN = '''\
def unwritten(shape, dtype):
    """All bits set, which is NaN, so that an element that no kernel writes shows."""
    return torch.full((*shape, dtype.itemsize), 255, dtype=torch.uint8, device=DEVICE).view(dtype).squeeze(-1)'''

TENSORS = """\
def tensors(nest):
    return [leaf for leaf in torch.utils._pytree.tree_leaves(nest) if torch.is_tensor(leaf)]"""

SEEDED_INPUTS = """\
def seeded_inputs():
    {seeding}
    return {inputs}"""

SCALES_BY_SENSITIVITY = '''\
def scales(expected):
    """What each element's error is held against: its size, and how far it moves when the inputs do."""
    squares = [want.double().square() for want in expected]
    for trial in range(1, 9):
        inputs = seeded_inputs()
        torch.manual_seed(trial)
        for tensor in filter(torch.is_floating_point, tensors(inputs)):
            tensor.data = tensor.data * (1 + torch.randn_like(tensor) / 32)
        for square, want, moved in zip(squares, expected, tensors(reference(*inputs))):
            square += (32 * (moved.detach().double() - want.double())).nan_to_num(0, 0, 0).square() / 8
    return [square.sqrt() for square in squares]'''

SCALES_BY_SIZE = '''\
def scales(expected):
    """What each element's error is held against: its size, or that of its row or tensor if it cancels."""
    squares = [want.double().nan_to_num(0, 0, 0).square() for want in expected]
    return [square.maximum(square.mean(-1, keepdim=True)).maximum(square.mean()).sqrt() for square in squares]'''

CHECK = """\
def check(outputs, expected, scales):
    for got, want, scale, tolerance in zip(outputs, expected, scales, {tolerances}, strict=True):
        assert got.shape == want.shape or got.numel() == want.numel() == 1, (got.shape, want.shape)
        scale = scale.clamp(min=torch.finfo(got.dtype).tiny if got.is_floating_point() else 1)
        got, want = got.double().flatten(), want.double().flatten()
        same = (got == want) | (got.isnan() & want.isnan())
        error = torch.where(same, 0, (got - want).abs() / scale.flatten())
        wrong = ~(error <= 8 * tolerance)
        first = f"{{got[wrong][:3].tolist()}}, not {{want[wrong][:3].tolist()}}"
        assert not wrong.any(), f"{{wrong.sum()}} of {{len(got)}} elements are wrong. The first are {{first}}."
        typical = error.square().mean().sqrt()
        assert not typical > tolerance, f"The typical error is {{typical:.2g}}, and {{tolerance}} is allowed."
""".rstrip()

MAIN = """\
def main():
    torch.backends.cudnn.allow_tf32 = False
    expected = [want.detach().clone() for want in tensors(reference(*seeded_inputs()))]{before}
    for _ in range(10 if DEVICE.type == "cuda" else 1):  # A race may not show every time.
        inputs = seeded_inputs()
        check(tensors(launch(*inputs)), expected, {last})
    print("It is right with Triton", triton.__version__)


if __name__ == "__main__":
    main()"""

MAIN_ALONE = """\
def main():
    saved = os.path.splitext(__file__)[0] + ".pt"
    for _ in range(10 if DEVICE.type == "cuda" else 1):  # A race may not show every time.
        outputs = [output.detach() for output in tensors(launch(*seeded_inputs()))]{written}
        if not os.path.exists(saved):
            torch.save(outputs, saved)
        expected = torch.load(saved)
        check(outputs, expected, scales(expected))
    print("With Triton", triton.__version__, "the outputs are those in", saved)


if __name__ == "__main__":
    main()"""

WRITTEN = """
        assert not outputs[0].isnan().any(), "The output holds NaN, as unwritten elements do."
""".rstrip()
