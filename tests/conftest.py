import pytest
from hypothesis import HealthCheck, settings

from ellipsis_audit.vm import targets

pytest.register_assert_rewrite("support")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    """Only the debug kernel can make allocations fail."""
    if collection_path.name == "test_allocations.py" and config.getoption("flavour") != "debug":
        return True
    return None


def pytest_addoption(parser):
    parser.addoption("--arch", choices=targets.ARCHITECTURES, default="arm64")
    parser.addoption("--flavour", choices=("default", "debug"), default="default")
