"""Where and why the compiler gave up on a kernel, read from what it printed."""

import re

import msgspec

from ..core.errors import at, shorten
from ..core.places import without_paths

HEADING = "flopwatch compiles "
MAX_COMPLAINT_CHARS = 400

# A frame of Python's stack in a back end's `make_ttgir` or its kin. Each of these makes one stage.
_STAGE = re.compile(r'backends/\w+/compiler\.py", line \d+,? in (?:make|gluon_to)_(\w+)$', re.MULTILINE)
# MLIR lists the passes that were running, outermost first. LLVM numbers them in its stack dump.
_PASSES = re.compile(r"Pipeline failed while executing \[?(.*)|^\d+\.\s+Running pass (.*)", re.MULTILINE)
_PASS = re.compile(r"""^[`'"]([^`'"]+)[`'"] on|, `([^`]+)` on""")
_FILE = r"(?:[^\n:]*/)?(?P<place>[^\s/:]+:\d+)"
# What says most comes first.
_COMPLAINTS = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"^[^\n:]*: {_FILE}: .*?: (?P<words>Assertion .* failed)\.$",
        rf"^(?:(?P<why>.+)\n)?(?P<words>UNREACHABLE executed) at {_FILE}!$",
        r"^(?P<words>LLVM ERROR: .+)$",
        r"^(?P<tool>ptxas)\S* (?:.*, line \d+; )?(?:error|fatal) *: (?P<words>.+)$",
        rf"^{_FILE}:\d+: error: (?!Failures have been detected)(?P<words>.+)$",
        r"^(?:\S+ )?error: (?!Failures have been detected)(?P<words>.+)$",
    )
)
_FLEETING = re.compile(r"\b0x[0-9a-f]{8,}\b|/\S*/tmp\w{8}\S*")


class Crash(msgspec.Struct, frozen=True):
    """A kernel that could not be compiled."""

    # How many times the case had called a kernel before, each autotune configuration counting once.
    launch: int
    kernel: str
    # The label of its autotune configuration.
    tuned: str | None = None
    stage: str | None = None
    compiler_pass: str | None = None
    # The file and line that the complaint names: the compiler's own, or the kernel's.
    place: str | None = None
    complaint: str = ""
    # As in a `Binary`, for the stages that were finished.
    stages: dict[str, str] = {}
    # The place in users' code: the launch, after the kernel's line if the front end refused that.
    origin: str | None = None

    @property
    def heading(self) -> str:
        """A line for the worker's output, so that the kernel is known even if the process dies."""
        return HEADING + msgspec.json.encode(self).decode()

    @property
    def reason(self) -> str:
        tuned = f" with {self.tuned}" if self.tuned else ""
        where = [f"the {kind} {name}" for kind, name in (("pass", self.compiler_pass), ("stage", self.stage)) if name]
        within = f", in {' of '.join(where)}" if where else ""
        complaint = at(self.place, self.complaint)
        return at(self.origin, f"Triton cannot compile the kernel {self.kernel!r}{tuned}{within}. {complaint}")

    @property
    def is_shortage(self) -> bool:
        """It compiles, but to a kernel that needs more shared memory than there is."""
        return self.stage is None and "bytes of shared memory" in self.complaint

    def resembles(self, other: "Crash") -> bool:
        """Whatever the file and line of the kernel."""
        ours, theirs = (
            (each.stage, each.compiler_pass, re.sub(r"\d+", "", each.complaint.splitlines()[-1]))
            for each in (self, other)
        )
        return ours == theirs

    def explained(self, output: str, otherwise: str) -> "Crash":
        """`output` is what the compiler printed, with Python's stack. `otherwise` stands in if it has no complaint."""
        running = "".join(_PASSES.findall(output)[-1]) if _PASSES.search(output) else ""
        passes, stages = _PASS.findall(running), _STAGE.findall(output)
        place, complaint = _complaint(output) or (None, otherwise)
        return msgspec.structs.replace(
            self,
            stage=stages[0] if stages else None,
            compiler_pass="".join(passes[-1]) if passes else None,
            place=place,
            complaint=without_paths(_FLEETING.sub("...", complaint)),
        )


def crash_in(output: str, ending: str, origin: str | None = None) -> Crash | None:
    """Of a worker that died or hung, as the sentence `ending` says. None unless it was compiling."""
    _, found, rest = output.rpartition(f"\n{HEADING}")
    heading, _, printed = rest.partition("\n")
    try:
        crash = msgspec.json.decode(heading, type=Crash)
    except msgspec.DecodeError:
        return None
    return msgspec.structs.replace(crash.explained(printed, ending), origin=origin) if found else None


def _complaint(output: str) -> tuple[str | None, str] | None:
    # Dumps of the module have lines of any length, and none of those is a complaint.
    output = "\n".join(line[: 10 * MAX_COMPLAINT_CHARS] for line in output.splitlines())
    found = next(filter(None, (pattern.search(output) for pattern in _COMPLAINTS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    words = ": ".join(filter(None, map(parts.get, ("tool", "words", "why")))).rstrip(". ")
    return parts.get("place"), f"{shorten(words, MAX_COMPLAINT_CHARS)}."
