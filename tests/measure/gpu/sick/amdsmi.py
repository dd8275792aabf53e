"""An amdsmi whose GPU is partitioned, shared and too hot."""

from itertools import count
from types import SimpleNamespace

AmdSmiClkType = SimpleNamespace(GFX=0)
_violations = count()


def __getattr__(name):
    answers = {
        "amdsmi_init": None,
        "amdsmi_get_processor_handle_from_bdf": 0,
        "amdsmi_get_gpu_process_list": [{"pid": 1}, {"pid": 2}, {"pid": 3}],
        "amdsmi_get_gpu_activity": {"gfx_activity": 90},
        "amdsmi_get_gpu_compute_partition": "CPX",
        "amdsmi_get_clock_info": {"clk": 900},
        "amdsmi_get_gpu_metrics_info": {"ppt_residency_acc": 0, "socket_thm_residency_acc": next(_violations)},
    }
    if name not in answers:
        raise AttributeError(name)
    return lambda *_: answers[name]
