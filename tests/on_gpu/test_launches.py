import pytest
import torch
from msgspec.structs import replace

from flopwatch.build.recipe import Scratch, TensorMap
from flopwatch.build.replay import Replay
from flopwatch.measure.gpu.driver import DriverError
from flopwatch.targets import peak_tflops

# What each case is there for. Only NVIDIA's GPUs have tensor maps.
FEATURES = {
    "plain": lambda launch, target: launch.grid == (2, 1, 1),
    "large_shared": lambda launch, target: launch.shared_bytes > target.plain_shared_bytes,
    "cluster": lambda launch, target: launch.cluster == (2, 1, 1),
    "dependent": lambda launch, target: launch.dependent,
    "cooperative": lambda launch, target: launch.cooperative,
    "host_descriptors": lambda launch, target: target.backend == "hip" or TensorMap in map(type, launch.arguments),
    "device_descriptors": lambda launch, target: target.backend == "hip" or Scratch in map(type, launch.arguments),
}


def test_the_driver_describes_the_card_as_torch_does(real_gpu):
    properties = torch.cuda.get_device_properties(real_gpu.device)
    assert real_gpu.target.capability == (properties.major, properties.minor)
    assert real_gpu.target.processors == properties.multi_processor_count
    assert int(real_gpu.address.split(":")[1], 16) == properties.pci_bus_id
    assert peak_tflops(real_gpu.target.card, 16) > 500


@pytest.mark.parametrize("name", FEATURES)
def test_a_replay_gives_the_references_output(real_gpu, replayed, name):
    replay, inputs, reference = replayed(name)
    (launch,) = replay.recipe.launches()
    assert FEATURES[name](launch, real_gpu.target)
    torch.testing.assert_close(replay(inputs), [reference(*inputs)])


def test_a_cooperative_grid_that_cannot_be_resident_is_refused(real_gpu, replayed):
    replay, inputs, reference = replayed("cooperative")
    too_many = Replay(replay.recipe, lambda launch: real_gpu.load(replace(launch, grid=(1 << 20, 1, 1))), replay.device)
    with pytest.raises(DriverError, match=r"Launch\w+ failed: .* \(error 720\)"):
        too_many(inputs)
    torch.testing.assert_close(replay(inputs), [reference(*inputs)])


def test_a_file_that_is_no_binary_is_refused_in_the_drivers_words(real_gpu, replayed):
    (launch,) = replayed("plain")[0].recipe.launches()
    with pytest.raises(DriverError, match=r"ModuleLoadData failed: (?!unknown)\w+"):
        real_gpu.load(launch, b"no binary".ljust(4096, b"\0"))
