import time

import pytest
import torch

from flopwatch.core.files import MIB


def test_a_captured_replay_runs_without_python_and_reads_the_inputs_anew(real_gpu, replayed):
    replay, inputs, reference = replayed("between")
    outputs = []
    graph = real_gpu.capture(lambda: outputs.extend(replay(inputs)))
    calls = len(outputs)
    inputs[0].normal_()
    graph()
    assert len(outputs) == calls
    torch.testing.assert_close(outputs[-1], reference(*inputs))


def test_a_graph_keeps_its_own_copy_of_a_descriptor(real_gpu, replayed):
    replay, (x,), reference = replayed("host_descriptors")
    sets, outputs = [x, -x], []
    graph = real_gpu.capture(lambda: outputs.extend(replay([each])[0] for each in sets))
    graph()
    torch.testing.assert_close(outputs[-2:], [reference(each) for each in sets])


@pytest.mark.parametrize("wait", [torch.Tensor.item, lambda _: torch.cuda.current_stream().synchronize()])
def test_work_that_waits_for_the_gpu_stays_uncaptured(real_gpu, wait):
    count, calls = torch.zeros((), device=real_gpu.device), []
    work = real_gpu.capture(lambda: calls.append(wait(count.add_(1))))
    counted, called = count.item(), len(calls)
    work()
    assert (count.item(), len(calls)) == (counted + 1, called + 1)
    assert torch.cuda.get_sync_debug_mode() == 0


def test_release_gives_a_graphs_memory_back(real_gpu):
    real_gpu.release()
    before = torch.cuda.memory_reserved()
    real_gpu.capture(lambda: torch.ones(512 * MIB, dtype=torch.uint8, device=real_gpu.device))
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() - before > 448 * MIB
    real_gpu.release()
    assert torch.cuda.memory_reserved() - before < 64 * MIB


def test_events_and_the_hosts_clock_agree_on_each_graphs_time(real_gpu):
    values = torch.ones(256 * MIB, device=real_gpu.device)
    short, long = (real_gpu.capture(lambda n=n: [values.neg_() for _ in range(n)]) for n in (40, 120))
    real_gpu.synchronize()
    began = time.monotonic()
    seconds = real_gpu.time([short, long, short])
    assert sum(seconds) == pytest.approx(time.monotonic() - began, rel=0.25)
    assert seconds[1] / seconds[2] == pytest.approx(3, rel=0.15)
    real_gpu.release()
