from tests.services.ingest.conftest import folder, local

__all__ = ["folder", "local"]
