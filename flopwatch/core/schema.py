"""What a record holds. Each step fills in its part; docs/reference/store.md is the format's description."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

import msgspec

RECORD_FORMAT = 1
BASE_CONFIG = "base"
# What ROCm calls a card that is not in its table of names.
UNNAMED_CARDS = ("AMD Radeon Graphics", "")

Status = Literal["ok", "wrong", "failed", "unsupported"]
Interval = tuple[float, float]
# Doubts about a timing. One with an unsound mark never raises an alert.
Mark = Literal["busy", "throttled", "unsettled", "above_peak", "other_device", "no_graph"]
UNSOUND_MARKS = frozenset({"busy", "throttled", "unsettled"})
# Of the reasons for a lowered clock, the one that any kernel worth timing meets. The others mean an unwell machine.
POWER = "power"


class Figure(StrEnum):
    """Which of a timing's two figures a verdict goes by."""

    # Sustained, unless the power cap held neither side down.
    AUTO = "auto"
    PAIRED = "paired"
    SUSTAINED = "sustained"


class Stored(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Unknown fields are skipped on reading, so a release may add some without a new format."""


class TritonInfo(Stored, frozen=True, kw_only=True):
    """One build of Triton."""

    # The digest of its files.
    id: str
    # The release ("3.6.0"), the full commit hash, "package==version", or else version and content ("3.9.0+1a2b3c4d").
    name: str
    # "local" is any other build, such as a wheel or a folder.
    kind: Literal["release", "commit", "local"]
    version: str
    # Of a commit: its subject and date, a page that shows it, and how many first parents it has.
    subject: str | None = None
    date: datetime | None = None
    url: str | None = None
    depth: int | None = None
    # How many of those are not on the repository's main branch; and if any, the version of main where they fork.
    ahead: int | None = None
    fork_version: str | None = None
    # The package that a wheel came as, if it is not `triton`.
    package: str | None = None
    # In a nightly's record: the newest of the line that it follows, or a release that it ran beside that line.
    role: Literal["head", "beside"] | None = None


class Machine(Stored, frozen=True, kw_only=True):
    # The runner and its GPU model, fit to name a folder.
    name: str
    host: str
    gpu: str | None = None
    # What the card was called when its series began, if its name has been mended since.
    former_gpu: str | None = None
    target: str | None = None
    processors: int | None = None
    # Versions by name: driver, runtime, torch, the vendor's libraries, python, flopwatch.
    software: dict[str, str] = {}
    # The GPU library only imitates a GPU, so its times mean nothing.
    stand_in: bool = False


class Signals(Stored, frozen=True, kw_only=True, omit_defaults=False):
    """What the machine code shows. The `loop_` counts are per trip of the hot loop, and null if there is no loop."""

    registers: int
    spills: int
    shared_bytes: int
    loop_instructions: int | None = None
    loop_matrix_ops: int | None = None
    loop_spill_ops: int | None = None
    loop_full_waits: int | None = None
    # The warps of one workgroup, and how many warps fit on one compute unit or multiprocessor at once.
    warps: int | None = None
    occupancy: int | None = None
    # The mean bytes of a thread's loads from global memory: in the hot loop, or in the whole kernel if it has none.
    load_bytes: float | None = None
    # The size of the launch's grid.
    workgroups: int | None = None
    # As `load_bytes`, of its stores and atomics.
    store_bytes: float | None = None
    # The counts of a whole kernel that has no loop. They are null if it has one.
    body_instructions: int | None = None
    body_spill_ops: int | None = None
    body_full_waits: int | None = None


class Prediction(Stored, frozen=True, kw_only=True, omit_defaults=False):
    """What the cycle model expects of a call. None of it was measured."""

    # The model's version. Only predictions of one version can be compared.
    model: str
    # Of the whole call.
    cycles: float
    # The rest is of the hot loop of the longest launch. A kernel with no loop counts as one trip.
    cycles_per_trip: float
    # The share of a trip for which the matrix pipes are busy.
    mfma_efficiency: float
    # The other cycles of a trip, by what the waves are doing or waiting for.
    stalls: dict[str, float]
    # How many such trips lie end to end in the call, over all rounds of workgroups.
    trips: float
    # The kind of kernel, which says how far the model can be trusted.
    kind: str

    def as_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("cycles", "cycles_per_trip", "mfma_efficiency", "stalls")}


class ListingLine(NamedTuple):
    text: str
    # A wave's predicted cycles from reaching it to reaching the next, in one trip.
    cycles: float
    # Empty and 0 if the code names no line of the user's.
    file: str
    number: int


class LoopListing(Stored, frozen=True, kw_only=True):
    """One trip of a predicted hot loop, with its source."""

    kernel: str
    lines: list[ListingLine]
    # By a file's name and a line's number: the lines that have instructions, and those around them.
    sources: dict[str, dict[int, str]]


class BlockLength(Stored, frozen=True, kw_only=True):
    """How long a side has the GPU to itself."""

    # The clock adapts to the side in this time, which does not count.
    settle_seconds: float = 0.1
    # The power cap holds for the last second's mean, so the clock swings once a second. A block covers one swing.
    seconds: float = 1.0

    @property
    def whole_seconds(self) -> float:
        return self.settle_seconds + self.seconds


class Timing(Stored, frozen=True, kw_only=True):
    """Seconds for one call."""

    # Under sustained load, with its 99% interval. Null for what was timed in paired rounds only.
    seconds: float | None = None
    interval: Interval | None = None
    # The mean of each block behind it. Older records had one block, and do not list it.
    blocks: tuple[float, ...] = ()
    # Null for the usual length.
    block_length: BlockLength | None = None
    # The median over shuffled rounds shared with the other sides of the case. Only its ratios to theirs are exact.
    paired_seconds: float
    # The spread of one round's ratio to the other sides, as a fraction.
    noise: float | None = None
    clock_mhz: float | None = None
    watts: float | None = None
    # Of one call, by the driver's energy counter.
    joules: float | None = None
    # The driver's reasons for lowering the clock, such as "power".
    throttling: tuple[str, ...] = ()
    throttling_unknown: bool = False

    @property
    def is_free_of_cap(self) -> bool:
        """Whether telemetry shows that the power cap did not hold the clock down."""
        return self.clock_mhz is not None and not self.throttling_unknown and POWER not in self.throttling


class Baseline(Stored, frozen=True, kw_only=True):
    name: str
    timing: Timing | None = None
    # Why it has no timing.
    reason: str | None = None


class PairedChange(Stored, frozen=True, kw_only=True):
    """A result against other binaries of its series that were timed in the same rounds."""

    # The record that they come from, if it is not this one.
    record: str | None = None
    triton: str
    code_hash: str
    paired_seconds: float
    # Today's throughput against theirs at equal clock, as a fraction, with its 99% interval.
    change: float
    interval: Interval
    # Of the last run's binaries in this run, if they are other code. Older records have no sustained time for them.
    timing: Timing | None = None


class Result(Stored, frozen=True, kw_only=True):
    """One case, for one target, under one Triton and configuration."""

    case: str
    target: str
    # The name of one of the record's Tritons.
    triton: str
    config: str = BASE_CONFIG
    status: Status
    reason: str | None = None
    checked: Literal["gpu", "emulator"] | None = None
    # What the check covered, such as "3 of 256 workgroups".
    coverage: str | None = None
    # How many of its autotune configurations the check had no time for.
    unchecked_configs: int = 0
    # False if the case has no reference and no check, so that its own check looks only for faults.
    compares_values: bool = True
    # The coarsest type that its code rounds to, and the types of its outputs.
    rounding: str | None = None
    output_types: tuple[str, ...] = ()
    flops: float | None = None
    bytes_moved: float | None = None
    # The size of the inputs and outputs, which is the least that a call can move.
    tensor_bytes: int | None = None
    # The least change that matters for this case, if it sets its own.
    floor: float | None = None

    # Machine code and recipe.
    code_hash: str | None = None
    # The kernels' source and launch parameters, whichever Triton compiled them.
    source_hash: str | None = None
    # Inputs, reference and tolerance.
    check_hash: str | None = None
    # The inputs' shapes, types and plain values, which decide how much work a call is.
    inputs_hash: str | None = None
    # The artifact in the builder's cache, for the next run to replay.
    artifact: str | None = None
    signals: Signals | None = None
    # The digest of the hot loop's text, which the results folder keeps.
    loop: str | None = None
    # The same of the whole kernel's text, if it has no loop.
    body: str | None = None
    stages: dict[str, str] = {}
    # The autotuner's winning configurations. Without their GPU, the best predicted ones, or else the first.
    tuned: str | None = None
    # The other finalists, each with its throughput against the winner's as a fraction.
    runners_up: dict[str, float] = {}
    # The launcher could not be recorded, so it ran as it is, in a process of its own.
    native: bool = False
    # Opcodes in its binaries that the target has no class for, so that the signals leave them out.
    unknown_instructions: tuple[str, ...] = ()
    # The values of the build's metrics, by the names that metrics.py declares.
    metrics: dict[str, float] = {}
    # For the autotune configurations of `tuned`. Where the model is out of its depth, the reason instead.
    predicted: Prediction | None = None
    not_predicted: str | None = None
    # The digest of the prediction's `LoopListing` as JSON, which the results folder keeps among the hot loops.
    listing: str | None = None
    # If no GPU picked: for each autotuned launch, the predicted cycles of each configuration, or null, by its label.
    predicted_choices: tuple[dict[str, int | None], ...] = ()

    timing: Timing | None = None
    # The first is the vendor's.
    baselines: tuple[Baseline, ...] = ()
    # Against the binaries of the series' last run, replayed; and against the next older Triton of this record.
    vs_last_run: PairedChange | None = msgspec.field(default=None, name="previous")
    vs_older_triton: PairedChange | None = msgspec.field(default=None, name="preceding")
    marks: tuple[Mark, ...] = ()
    gpu_seconds: float | None = None

    @property
    def seconds(self) -> float | None:
        return self.timing.seconds if self.timing else None

    @property
    def tflops(self) -> float | None:
        return self._tflops(self.timing)

    @property
    def baseline_tflops(self) -> float | None:
        return self._tflops(self.baselines[0].timing) if self.baselines else None

    @property
    def gb_per_second(self) -> float | None:
        return self.bytes_moved / self.seconds / 1e9 if self.bytes_moved and self.seconds else None

    @property
    def measured_cycles(self) -> float | None:
        """Of one call, if it was timed soundly at a known clock."""
        clock = self.timing and UNSOUND_MARKS.isdisjoint(self.marks) and self.timing.clock_mhz
        return self.seconds * clock * 1e6 if self.seconds and clock else None

    @property
    def doubt_of_signals(self) -> str | None:
        names = ", ".join(self.unknown_instructions)
        return (
            f"The signals leave out instructions that flopwatch does not know for {self.target}: {names}."
            if names
            else None
        )

    def _tflops(self, timing: Timing | None) -> float | None:
        return self.flops / timing.seconds / 1e12 if self.flops and timing and timing.seconds else None


class Samples(Stored, frozen=True, kw_only=True):
    """The raw seconds per call behind one Timing. All sides of a case in one record share their rounds."""

    case: str
    target: str
    # "previous" stands for the binaries of the last run.
    role: Literal["kernel", "baseline", "previous"]
    # The Triton's name, or the baseline's.
    side: str
    config: str = BASE_CONFIG
    # One for each round, in order.
    paired: list[float]
    # The windows of every block, in order.
    sustained: list[float] = []


class StoredProfile(Stored, frozen=True, kw_only=True):
    """What the vendor's profiler counted in one build's launch with the most work. It is no timing."""

    case: str
    target: str
    triton: str
    config: str = BASE_CONFIG
    code_hash: str
    tuned: str | None = None
    kernel: str
    profiler: str
    # By the names that metrics.py declares; and the means that they were worked out from, by the vendor's names.
    metrics: dict[str, float]
    counters: dict[str, float]


class Record(Stored, frozen=True, kw_only=True):
    """One run on one machine. Results of the same case and target were timed together."""

    format: int
    id: str
    time: datetime
    machine: Machine
    tritons: tuple[TritonInfo, ...]
    # The settings behind each configuration's name.
    configs: dict[str, dict[str, str]] = {}
    # The suite as `--suite` named it (null for the built-in one), and the git revision that held it.
    suite: str | None = None
    suite_revision: str | None = None
    source: Literal["flopwatch", "asv"] = "flopwatch"
    # A record of `flopwatch profile` has these, and no results.
    profiles: tuple[StoredProfile, ...] = ()
    results: tuple[Result, ...]
