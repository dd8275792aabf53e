"""An amdsmi that reads the stand-in of this process, and answers in the shapes and units of amdsmi 7.0."""

import sys
import time
from types import SimpleNamespace

FULL_MHZ, CAP_WATTS, MICROJOULES_A_COUNT = 2400, 1400, 15.3
AmdSmiClkType = SimpleNamespace(GFX=0)


def amdsmi_init():
    pass


def amdsmi_get_processor_handle_from_bdf(address):
    # stand_in.c runs stand_in.py in a dictionary of the main module.
    return sys.modules["__main__"].stand_in["RUNTIME"].chip


def amdsmi_get_clock_info(chip, kind):
    return {"clk": round(FULL_MHZ * chip.rate), "min_clk": 500, "max_clk": FULL_MHZ}


def amdsmi_get_power_info(chip):
    return {"current_socket_power": round(CAP_WATTS * chip.recent_draw * chip.rate), "average_socket_power": "N/A"}


def amdsmi_get_energy_count(chip):
    counts = int(chip.energy * CAP_WATTS * 1000 / MICROJOULES_A_COUNT)
    return {"energy_accumulator": counts, "counter_resolution": MICROJOULES_A_COUNT, "timestamp": int(chip.ms * 1e6)}


def amdsmi_get_gpu_metrics_info(chip):
    others = {f"{limit}_residency_acc": 0 for limit in ("prochot", "socket_thm", "vr_thm", "hbm_thm")}
    ticks = {"accumulation_counter": int(chip.ms), "ppt_residency_acc": int(chip.capped_ms)}
    return {"throttle_status": "N/A", **ticks, **others}


def amdsmi_get_violation_status(chip):
    time.sleep(0.1)
    return {"acc_counter": int(chip.ms), "acc_ppt_pwr": int(chip.capped_ms)}


def amdsmi_get_gpu_process_list(chip):
    return [{"pid": 1}]
