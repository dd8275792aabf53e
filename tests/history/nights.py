"""Writes records of made-up nights, a day apart."""

from msgspec.structs import replace

from flopwatch.core.schema import PairedChange, TritonInfo
from flopwatch.history import load_history
from flopwatch.history.changes import analyse, decide
from flopwatch.store.folder import Store
from flopwatch.store.triage import Triage
from tests.store import samples


def head(depth, **fields):
    name = f"{depth:07d}".ljust(40, "a")
    return TritonInfo(id=name, name=name, kind="commit", version="3.9.0", depth=depth, **fields)


def release(version, **fields):
    return replace(samples.release(version), **fields)


def wheel(version):
    return TritonInfo(id=version, name=f"amd-triton=={version}", kind="local", version=version, package="amd-triton")


class Nights:
    def __init__(self, folder, day=0):
        self.store, self.day, self._last_cost = Store(folder), day, {}

    def run(self, *sides, case=samples.CASE):
        """Each side is a Triton with the fields of its result. `cost` is its code's time, and tells its code."""
        results = [self._result(case, triton, **fields) for triton, fields in sides]
        self.store.add(replace(samples.record(*results, day=self.day), tritons=tuple(triton for triton, _ in sides)))
        self.day += 1
        if results[-1].timing and sides[-1][0].role != "beside":
            self._last_cost[case] = results[-1].seconds

    def report(self):
        return analyse(load_history(self.store.path), Triage(self.store.path))

    def accept(self):
        report = self.report()
        for each in (*report.open_losses, *report.broken):
            decide(Triage(self.store.path), load_history(self.store.path), "accept", each.series, each.at, "", [each])

    def _result(self, case, triton, cost=1, status="ok", **fields):
        made = samples.result(case, cost if status == "ok" else None, triton.name, status, checked="gpu")
        # At a known clock that the power cap does not hold down, so the paired figure decides.
        timing = made.timing and replace(made.timing, clock_mhz=1500)
        made = replace(made, code_hash=f"code{cost}", source_hash="s", timing=timing)
        if status == "ok" and (last := self._last_cost.get(case)):
            change = last / cost - 1
            figures = {"paired_seconds": last, "change": change, "interval": (change - 0.001, change + 0.001)}
            made = replace(made, vs_last_run=PairedChange(triton="", code_hash=f"code{last}", **figures))
        unbuilt = dict.fromkeys(("code_hash", "source_hash", "checked")) if status in ("unsupported", "failed") else {}
        return replace(made, **fields | unbuilt)
