import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import buckets, postgres

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# No test may reach the developer's own archive, or the network.
POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")
for name in [name for name in os.environ if name.startswith(("VOXSEEK_", "AWS_"))]:
    del os.environ[name]
os.environ["VOXSEEK_NEURAL"] = os.environ["VOXSEEK_SEGMENTATION"] = "off"
os.environ.update(buckets.ENVIRONMENT)
os.environ["PYTHONPATH"] = str(Path(__file__).with_name("strict"))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def need(found, what):
    """Skip where an outside program or data set is missing, except in CI, which has them all."""
    if not found:
        (pytest.fail if os.environ.get("TEST_EVERYTHING") else pytest.skip)(f"{what} is missing")
    return found


@pytest.fixture(scope="session")
def speech_folder():
    folder = Path(__file__).parents[2] / "shared" / "speech"
    need(folder.is_dir(), "The real speech of ../shared/speech")
    return folder


@pytest.fixture(scope="session")
def model():
    from voxseek.model.file import load_model, packaged_model

    return load_model(packaged_model())


@pytest.fixture(scope="session")
def segmenter():
    from voxseek.neural.segmentation import load_segmenter

    return load_segmenter("auto", threads=1)


@pytest.fixture(scope="session")
def postgres_server():
    if POSTGRES_URL:
        yield POSTGRES_URL
        return
    need(postgres.programs(), "PostgreSQL")
    with postgres.Cluster() as cluster:
        yield cluster.url


@pytest.fixture
def postgres_url(postgres_server):
    with postgres.new_database(postgres_server) as url:
        yield url


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with buckets.minio(need(shutil.which("minio"), "MinIO"), tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def bucket(minio, monkeypatch):
    """An empty bucket, which Voxseek reaches through `bucket.proxy`."""
    from voxseek.files import s3

    with buckets.Bucket(minio) as made:
        monkeypatch.setenv("AWS_ENDPOINT_URL", made.proxy.url)
        s3._client.cache_clear()
        yield made
    s3._client.cache_clear()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The URL of an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'data' / 'voxseek.db'}"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def archive(tmp_path, database):
    from voxseek import Archive

    with Archive(tmp_path / "data", database=database) as opened:
        yield opened.create()
