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


def pytest_configure(config):
    from support import guest

    guest.on_debug_kernel = config.getoption("flavour") == "debug"


def pytest_ignore_collect(collection_path, config):
    """Only the debug kernel can fail allocations. The stand-in's figures take it half an hour.

    Only the usual guest has a network, and can keep up with a vault on the host.
    """
    unfit = {"default": "test_allocations.py", "debug": "test_stand_in.py"}
    if collection_path.name == "test_vault.py" and collection_path.parent.name == "guest":
        return (config.getoption("arch"), config.getoption("flavour")) != (
            "arm64",
            "default",
        ) or None
    return collection_path.name == unfit[config.getoption("flavour")] or None


def pytest_addoption(parser):
    parser.addoption("--arch", choices=targets.ARCHITECTURES, default="arm64")
    parser.addoption("--flavour", choices=("default", "debug"), default="default")
