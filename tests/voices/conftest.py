import pytest

from voxseek.model.file import load_model, packaged_model


@pytest.fixture(scope="session")
def model():
    return load_model(packaged_model())
