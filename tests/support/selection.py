"""A pytest plugin: chooses the tests that fit the guest, and says which did not run, and why.

    pytestmark = pytest.mark.needs(arch="arm64", flavour="default", why="only it has a network")

Besides arch and flavour there is attachment, "patched" or "stock", and board, "simulated"
or "none". Any may be left out.
A test also has its folder's marker, for -m.
"""

from collections import Counter

import pytest

from ellipsis_audit.vm import targets

FOLDER_MARKERS = {"guest": "guest", "harness": "guest", "rpi4": "rpi4"}
MEANINGS = {
    "guest": "boots a guest, which 'make test' builds",
    "rpi4": "installs the board's packages, which 'make test-rpi4' builds",
}
CHOICES = {
    "arch": tuple(targets.ARCHITECTURES),
    "flavour": ("default", "debug"),
    "attachment": ("patched", "stock"),
    "board": ("simulated", "none"),
}
WHY = pytest.StashKey[str]()


def pytest_addoption(parser):
    parser.addoption("--arch", choices=CHOICES["arch"], default="arm64")
    parser.addoption("--flavour", choices=CHOICES["flavour"], default="default")
    parser.addoption("--kernel", choices=("patched", *targets.KERNELS), default="patched")


def kernel(config):
    return targets.choose(config.getoption("kernel"), config.getoption("flavour"))


def chosen(config):
    arch = targets.ARCHITECTURES[config.getoption("arch")]
    return {
        "arch": config.getoption("arch"),
        "flavour": "debug" if kernel(config).fragments == targets.DEBUG.fragments else "default",
        "attachment": "patched" if kernel(config).patched else "stock",
        "board": "simulated" if targets.has_navio2(arch, kernel(config)) else "none",
    }


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(..., why): runs only on such a guest")
    for name, meaning in MEANINGS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    config.pluginmanager.register(Deselected(config))


def unmet_need(item):
    for marker in item.iter_markers("needs"):
        wanted = {name: value for name, value in marker.kwargs.items() if name != "why"}
        # A slip would otherwise keep the test from ever running.
        known = all(value in CHOICES.get(name, ()) for name, value in wanted.items())
        if not (wanted and known and "why" in marker.kwargs):
            raise pytest.UsageError(f"{item.nodeid}: needs() takes why, and some of {CHOICES}")
        if any(chosen(item.config)[name] != value for name, value in wanted.items()):
            options = ", ".join(f"{name} {value}" for name, value in wanted.items())
            return f"needs {options}: {marker.kwargs['why']}"
    return None


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if name := FOLDER_MARKERS.get(item.path.parent.name):
            item.add_marker(name)
    result = yield
    for item in items:
        if why := unmet_need(item):
            item.stash[WHY] = why
    config.hook.pytest_deselected(items=[item for item in items if WHY in item.stash])
    items[:] = [item for item in items if WHY not in item.stash]
    return result


class Deselected:
    def __init__(self, config):
        self.config = config
        self.reasons = {}

    def by_option(self, item):
        given = {"-m": "markexpr", "-k": "keyword", "--deselect": "deselect"}
        values = {flag: self.config.getoption(name) for flag, name in given.items()}
        why = " or ".join(f"{flag} {value!r}" for flag, value in values.items() if value)
        marked = [m.name for m in item.iter_markers() if m.name in MEANINGS and values["-m"]]
        return "; ".join([f"by {why or 'another option'}", *(f"it {MEANINGS[m]}" for m in marked)])

    def pytest_deselected(self, items):
        for item in items:
            self.reasons[item.nodeid] = item.stash.get(WHY, None) or self.by_option(item)
        # Under xdist only the workers collect.
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["deselected"] = self.reasons

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        self.reasons |= getattr(node, "workeroutput", {}).get("deselected", {})

    def pytest_terminal_summary(self, terminalreporter):
        if not self.reasons:
            return
        terminalreporter.section(f"{len(self.reasons)} deselected", yellow=True)
        counts = Counter((test.partition("::")[0], why) for test, why in self.reasons.items())
        for (file, why), count in sorted(counts.items()):
            terminalreporter.line(f"{file} ({count}): {why}")
