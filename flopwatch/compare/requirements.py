"""What --require-check makes of a verdict."""

from ..core.text import counted
from .verdict import Judgement, Verdict


def requiring_check(judgement: Judgement) -> Judgement:
    """Comes last, so that no acceptance of a loss of speed covers it."""
    result, old = judgement.result, judgement.old.result if judgement.old else None
    if judgement.verdict in (Verdict.MISSING, Verdict.IDENTICAL) or (judgement.is_problem and result.status != "ok"):
        return judgement
    if result.status == "failed" and old and old.code_hash == result.code_hash:
        return judgement
    if result.native and not result.checked:
        lack = "Only a GPU can check a native launcher, or tell whether it changed"
    elif not result.checked:
        lack = "It is new or changed, and was not checked"
    elif result.unchecked_configs:
        lack = f"Its check left out {counted(result.unchecked_configs, 'autotune configuration')}"
    elif judgement.lacks_values and not (old and old.code_hash and old.code_hash == result.code_hash):
        lack = "It is new or changed, and its values were compared with nothing"
    elif judgement.agreement and (left_out := judgement.agreement.unchecked_configs):
        lack = f"Its values were compared with nothing in {counted(left_out, 'autotune configuration')}"
    else:
        return judgement
    return judgement.in_doubt(f"{lack}. With --require-check, that does not pass.")
