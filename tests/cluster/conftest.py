import os
import sys
from importlib.util import find_spec
from unittest.mock import patch

import pytest
import sqlalchemy as sa

from tests import postgres
from tests.cluster import nodes
from tests.conftest import need


@pytest.fixture(scope="module")
def database_with_password(postgres_server):
    """A server that trusts its clients ignores the password."""
    with postgres.new_database(postgres_server) as url:
        url = sa.make_url(url)
        yield url.set(password=url.password or os.environ.get("PGPASSWORD", "not-for-any-log"))


@pytest.fixture(scope="module")
def cluster(database_with_password, minio):
    if sys.platform == "win32":
        pytest.skip("Ray runs no cluster of several nodes on Windows")
    need(find_spec("ray"), "The ray extra")
    with patch.dict(os.environ, nodes.VARIABLES, AWS_ENDPOINT_URL=f"http://127.0.0.1:{minio}"):
        import ray

        started = nodes.Cluster()
        try:
            started.start_head()
            started.start("a")
            started.start("b")
            yield started
        finally:
            ray.shutdown()
            started.close()
