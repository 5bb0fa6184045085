import onnxruntime
import pytest

from tests.neural.test_network import load
from tests.tiny_network import write_network
from voxseek.audio.synthetic import utterance


@pytest.mark.skipif(onnxruntime.get_device() != "CPU", reason="this build may have a GPU")
def test_a_gpu_is_asked_for_first_and_one_that_does_not_start_leaves_the_cpu(tmp_path, monkeypatch):
    path, asked, real = write_network(tmp_path / "model.onnx"), [], onnxruntime.InferenceSession
    expected = load(path).embed(utterance(0, 2))

    def recorded(content, options, providers):
        asked.extend(providers)
        return real(content, options, providers)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", recorded)
    with pytest.warns(UserWarning, match="CUDA"):
        network = load(path)
    assert asked[0][0] == "CUDAExecutionProvider"
    assert (network.device, network.embed(utterance(0, 2))) == ("cpu", expected)
