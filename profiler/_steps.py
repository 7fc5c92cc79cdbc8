"""Makes one step from the calls that it is to accept."""

from collections import defaultdict
from collections.abc import Sequence

from ..core import native
from ..core.syscalls import Abi
from ..core.template import EXIT, Step, Template
from . import _media, values
from ._keys import StepKey
from ._media import Medium
from .collect import Recording, Use
from .signatures import Role, on_descriptor, roles


def make(abi: Abi, key: StepKey, seen: Sequence[values.Seen], medium: Medium) -> Step:
    allowed = values.of_step(roles(abi, key.nr), seen, medium)
    if key.file and on_descriptor(abi, key.nr):
        allowed[0] = ()
    if roles(abi, key.nr)[EXIT] == Role.OPENED and not (key.file or key.failed):
        allowed[EXIT] = ((0, values.LARGEST),)
    return Step(key.nr, values=allowed, address=key.address, host=key.host, file=key.file)


def opens_of(template: Template, file: bytes) -> list[Step]:
    """The steps that may open it. Its close can be held if there are some, and none is full."""
    return [
        step
        for step in template.steps.values()
        if file and step.file and roles(template.abi, step.nr)[EXIT] == Role.OPENED
        if native.name_matches(step.file, file) or native.name_matches(file, step.file)
    ]


class Files:
    """What a recording shows of its files, beyond their names. Start-up counts too."""

    def __init__(self, recording: Recording) -> None:
        self._abi = recording.abi
        self._uses: dict[bytes, list[Use]] = defaultdict(list)
        for use in recording.uses:
            self._uses[use.name].append(use)

    def _of(self, pattern: bytes) -> list[Use]:
        if pattern.startswith(b"/") and b"*" not in pattern:
            return self._uses.get(pattern, [])
        names = (name for name in self._uses if native.name_matches(pattern, name))
        return [use for name in names for use in self._uses[name]]

    def descriptors(self, step: Step) -> int:
        """The most that one thread made this step's call on."""
        numbers = defaultdict(set)
        for use in self._of(step.file):
            if use.nr == step.nr:
                numbers[use.thread].add(use.descriptor)
        return max(map(len, numbers.values()), default=0)

    def fit(self, step: Step) -> None:
        """Set `replaceable` and `descriptors` as they were seen."""
        if not step.file:
            return
        uses, is_path = self._of(step.file), step.file.startswith(b"/")
        own = [use for use in uses if use.nr == step.nr]
        instances, names = defaultdict(set), defaultdict(set)
        for use in uses if is_path else own:
            # The kernel does not tell devices apart by their inodes.
            if use.instance and _media.of(use.name) != Medium.DEVICE:
                instances[use.thread, use.name if is_path else use.descriptor].add(use.instance)
        for use in own:
            names[use.thread, use.descriptor].add(use.name)

        closers = {it.thread for it in uses if self._abi.syscall_name(it.nr) == "close"}
        swapped = (len(it) > 1 and thread not in closers for (thread, _), it in names.items())
        rotates = is_path and any(swapped)
        step.replaceable = rotates or any(len(it) > 1 for it in instances.values())
        count = self.descriptors(step)
        holds = not (is_path or step.replaceable) and on_descriptor(self._abi, step.nr)
        step.descriptors = count if holds and count <= native.MAX_DESCRIPTORS else 0
