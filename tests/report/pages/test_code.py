"""The Code page: where the cycles go."""

import pytest
from msgspec.structs import replace

from flopwatch.core.files import digest
from flopwatch.core.schema import Machine, Signals, Timing
from flopwatch.report.pages.blocks import Chart, Command, Data, Excerpt, Rows
from flopwatch.report.views.links import link
from flopwatch.store.folder import Store
from tests.report.pages.visiting import Opened, scope_in, shipped_scope
from tests.store.samples import prediction, record, result

CPU = Machine(name="builder", host="builder")
TRITONS = ("3.7.1", "3.8.0", "3.9.0")
LOOP = "ds_read_b128 v[x4], v\nds_read_b128 v[x4], v\ns_barrier\n"


def built(case, triton, barriers=0, spills=0, trips=10, model="1", loop=LOOP, status="ok"):
    """A trip has 1,000 cycles of matrix work for every 10 that the call makes, and waits at barriers."""
    trip = 10_000 / trips + barriers
    figures = {"cycles_per_trip": trip, "mfma_efficiency": 1 - barriers / trip, "stalls": {"barriers": barriers}}
    return result(
        *(case, None, triton, status, "gfx950"),
        code_hash=f"{barriers} {spills} {trips}",
        checked="emulator",
        signals=Signals(registers=128, spills=spills, shared_bytes=0),
        loop=digest(loop.encode()),
        predicted=prediction(trips * trip, trips=trips, model=model, **figures),
    )


def opened(folder, address, *results, loops=(LOOP,)):
    Store(folder).add(record(*results, machine=CPU), loops=loops)
    return Opened(scope_in(folder), address)


def bars(page):
    return {(row.reason, row.side): row.value for row in page.all(Chart)[0].rows.itertuples()}


def heat(page):
    return {row[0].text: row[1:] for rows in page.all(Rows) if rows.is_heat_map for row in rows.rows}


def test_it_opens_on_the_code_that_got_worst_with_its_stalls_and_both_loops(tmp_path):
    spilling = f"{LOOP}scratch_load_dword v, off, off\n"
    results = [built(case, "3.8.0", 100) for case in "abc"]
    results += built("a", "3.9.0", 150), built("b", "3.9.0", 600, loop=spilling), built("c", "3.9.0", 0)
    page = opened(tmp_path, "code-health", *results, loops=(LOOP, spilling))
    assert page.answer.startswith("b on MI355X is predicted to lose")
    assert page.answer.endswith("The largest rise is in barriers, from 100 to 600 cycles a trip (predicted).")
    assert bars(page) == {("barriers", "3.8.0"): 100, ("barriers", "3.9.0"): 600}
    old, new = page.all(Excerpt)[:2]
    assert (old.title, new.title) == ("3.8.0: 3 instructions", "3.9.0: 4 instructions")
    assert [line.text for line in new.lines if line.tone == "bad"] == ["scratch_load_dword v, off, off"]
    assert page.all(Command)[0].text == "flopwatch profile -k b --target gfx950 --triton 3.8.0 --triton 3.9.0 --listing"


def test_an_unrolled_loop_is_shown_for_the_same_work(tmp_path):
    page = opened(tmp_path, "code-health", built("a", "3.8.0", 100), built("a", "3.9.0", 400, trips=5))
    assert bars(page) == {("barriers", "3.8.0"): 100, ("barriers", "3.9.0"): 200}


def test_predictions_of_two_models_are_never_held_against_each_other(tmp_path):
    page = opened(tmp_path, "code-health", built("a", "3.8.0", 100), built("a", "3.9.0", 900, model="2"))
    assert bars(page) == {("barriers", "3.9.0"): 900}
    assert "by how much is not known" in page.answer
    assert [cell.shade for cell in heat(page)["a"]] == [0, 0]


def test_one_run_shows_its_largest_stall_and_names_a_lost_loop(tmp_path):
    page = opened(tmp_path, "code-health?series=gone", built("a", "3.9.0", 250), loops=())
    assert page.answer.endswith(
        "busy 80% of the time. Its largest stall is barriers, with 250 cycles a trip (predicted)."
    )
    assert "The results hold no machine code for 3.9.0." in page.text
    assert list(page.visit.stale) == ["series"]


def test_the_map_puts_regressions_first_shades_by_size_and_leads_to_the_code(tmp_path):
    spills = {"better": (300, 0, 0), "by one": (0, 0, 1), "by many": (0, 277, 277), "still": (5, 5, 5)}
    results = [
        built(case, triton, spills=count)
        for case in spills
        for triton, count in zip(TRITONS, spills[case], strict=True)
    ]
    page = opened(tmp_path, "code-health?for=gfx950&signal=spills", *results)
    assert page.answer.endswith("The worst is by many, from 0 under 3.7.1 to 277 under 3.9.0.")
    cells = heat(page)
    assert list(cells) == ["by many", "by one", "better", "still"]
    assert (cells["by many"][1].tone, cells["better"][1].tone) == ("bad", "good")
    assert cells["by many"][1].shade == pytest.approx(277 * cells["by one"][2].shade)
    code = Opened(scope_in(tmp_path), cells["by many"][1].link)
    assert code.answer.startswith("by many on MI355X")
    assert "from Triton 3.7.1 to 3.8.0" in code.answer


def test_a_wrong_result_outranks_any_loss(tmp_path):
    results = built("a", "3.8.0"), built("a", "3.9.0", 900), built("b", "3.8.0"), built("b", "3.9.0", 1, status="wrong")
    page = opened(tmp_path, "code-health", *results)
    assert page.answer.startswith("b on MI355X gives wrong results under Triton 3.9.0.")
    assert list(heat(page)) == ["b", "a"]


def test_the_table_holds_a_prediction_beside_its_error(tmp_path):
    code = built("a", "3.9.0", 250)
    timing = Timing(seconds=1e-5, paired_seconds=1e-5, clock_mhz=1000)
    Store(tmp_path).add(record(replace(code, timing=timing, predicted=None), machine=replace(CPU, name="gpu")))
    table = opened(tmp_path, "code-health", code).all(Data)[0].rows()
    assert table["Model's error in cycles (%)"].dropna().tolist() == [pytest.approx(25)]
    assert table["Predicted MFMA efficiency (%)"].dropna().tolist() == [pytest.approx(80)]


def test_a_kept_listing_shows_the_loop_beside_its_source():
    page = Opened(shipped_scope(), "code-health")
    source, code = page.all(Excerpt)[2:4]
    assert (source.title, page.all(Command)) == ("3.9.0: the source of inter_wave_a4w4_v0", [])
    dearest = max(source.lines, key=lambda line: line.shade or 0).text.split(maxsplit=1)[1]
    assert any(line.text.endswith(dearest) for line in code.lines)


def test_a_profile_of_the_same_code_gives_measured_stalls_and_names_its_runner():
    series = "gemm/portable/v3_grouped/fp16/4096x4096x8192 [sm90, cloud-H100-80GB-HBM3]"
    page = Opened(shipped_scope(), link("code-health", {"series": series, "old": "3.5.1", "new": "3.6.0"}))
    assert page.answer.endswith("of the warps' time (measured).")
    assert sum(share for (_, side), share in bars(page).items() if side == "3.6.0") == pytest.approx(100, abs=1)
    assert "measured this very code on cloud-H200" in page.text
    unprofiled = Opened(shipped_scope(), link("code-health", {"series": series}))
    assert "No stalls were predicted or measured" in unprofiled.text


def test_another_projects_history_has_no_code(tmp_path):
    (path := tmp_path / "history.csv").write_text("series,commit,seconds\na,c1,1\n")
    assert Opened(scope_in(path), "code-health").answer.startswith("These results hold no machine code.")
