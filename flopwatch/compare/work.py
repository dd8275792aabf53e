"""How much more work a case does on one side than on the other."""

from ..core.schema import Result


def work_ratio(old: Result, new: Result) -> float:
    """A count of operations or bytes that changed while the inputs did not is a corrected formula, not other work."""
    if old.inputs_hash and new.inputs_hash:
        other_inputs = old.inputs_hash != new.inputs_hash
    else:
        other_inputs = old.check_hash != new.check_hash and old.tensor_bytes != new.tensor_bytes
    counts = ((old.flops, new.flops), (old.bytes_moved, new.bytes_moved))
    return next((after / before for before, after in counts if before and after and other_inputs), 1)
