import pytest

from tests.tiny_network import write_network
from voxseek.neural.source import load_network


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    return load_network(str(write_network(tmp_path_factory.mktemp("network") / "tiny.onnx")), threads=1)
