import pytest

from tests.processes import serving


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """One open service for the tests that need no settings of their own."""
    with serving(tmp_path_factory.mktemp("api") / "data") as running:
        yield running


def code(reply):
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    assert reply.json()["status"] == reply.status_code
    return reply.status_code, reply.json()["code"]
