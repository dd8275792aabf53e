"""A cycle model of gfx950 and gfx942, which docs/method/model.md describes. Nothing here is measured."""

from .forecast import Forecast
from .operations import Stall
from .prediction import PredictedLine, hot_loop, predict
from .thread_traces import WavePath, predict_paths
from .trust import MODEL, least_change, throughput_change

__all__ = [
    "MODEL",
    "Forecast",
    "PredictedLine",
    "Stall",
    "WavePath",
    "hot_loop",
    "least_change",
    "predict",
    "predict_paths",
    "throughput_change",
]
