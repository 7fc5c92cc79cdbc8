from typing import Final, final

from .native import File, Identity

BOUNDARY: int
CALL_SIZE: int
DEFAULT_AGE_MS: int
FAILED: int
FIRST: int
HASH_SIZE: int
HELD: int
ENTRY_SIZE: Final[int]
MIN_RING_KB: Final[int]
MAX_RING_KB: Final[int]
MAX_TEMPLATES: Final[int]
VERBATIM: Final[int]
IDLE_S: int
LOG_VERSION: int
MAX_ADDRESS: int
MAX_AGE_MS: int
MAX_BOUNDARIES: int
MAX_BUSY: int
MAX_CHOICES: int
MAX_DESCRIPTORS: int
MAX_EDGES: int
MAX_FAN_OUT: int
MAX_KEYS: int
MAX_LENGTH: int
MAX_OPENS: int
MAX_RUN: int
MAX_STEPS: int
MAX_TABLE: int
MAX_TEXT: int
MAX_THREADS: int
MAX_TIME_US: int
MIN_AGE_MS: int
NAME_SIZE: int
PACK_VERSION: int
PATH_SIZE: int
REPEAT_BYTES: int
REPEAT_S: int
RUN_VERSION: int
TEXT_VERSION: int

@final
class Abi(tuple[str, int, list[str | None], bytes]):
    name: Final[str]
    arch: Final[int]  # as audit numbers it
    names: Final[list[str | None]]  # of the syscalls, by number
    classes: Final[bytes]  # likewise

@final
class Remedy(tuple[str, str, str]):
    """A deviation in words, and the change that would accept it."""

    seen: Final[str]
    cause: Final[str]
    change: Final[str]

@final
class Refusal(tuple[int, str]):
    """Why a text is no template."""

    line: Final[int]
    cause: Final[str]

@final
class Window(tuple[int, int]):
    """Bounds on a time, in microseconds."""

    least: Final[int]
    most: Final[int]

@final
class Step(
    tuple[str, int, int, int, bool, bool, bytes, list[bytes], bytes, bytes, int, bool, bool]
):
    label: Final[str]
    nr: Final[int]
    least: Final[int]
    most: Final[int]
    full: Final[bool]
    any_address: Final[bool]
    address: Final[bytes]
    values: Final[list[bytes]]  # for each field, an array of struct ell_range
    edges: Final[bytes]  # an array of u16
    file: Final[bytes]
    descriptors: Final[int]
    replaceable: Final[bool]
    host: Final[bool]

@final
class Description(
    tuple[str, bytes, bytes, int, Window, Window, int, bytes, list[Step], int, bytes, list[Step]]
):
    name: Final[str]
    exe: Final[bytes]
    thread: Final[bytes]
    arch: Final[int]
    duration: Final[Window]
    period: Final[Window]
    length: Final[int]
    boundaries: Final[bytes]  # an array of u32
    steps: Final[list[Step]]  # the first is the start
    version: Final[int]
    container: Final[bytes]
    conditions: Final[list[Step]]

@final
class Memory(tuple[int, int]):
    """Bytes of kernel memory."""

    template: Final[int]
    thread: Final[int]  # for the reducer of each

@final
class Decoded(tuple[bytes, int, int, int, int, int, int]):
    """A run. Times are in microseconds, and the last three are 0 in exact mode."""

    calls: Final[bytes]  # an array of CALL
    mode: Final[int]
    start: Final[int]
    span: Final[int]
    longest: Final[int]  # duration
    shortest_period: Final[int]
    longest_period: Final[int]

@final
class Fold(tuple[bytes, bytes]):
    """The held calls of a run or a pack."""

    calls: Final[bytes]  # an array of CALL: the first of each that are alike
    members: Final[bytes]  # an array of MEMBER: all of them

@final
class Deviation(tuple[int, int, int, bytes]):
    """One that a pack tells of."""

    event: Final[int]  # the index of its first
    at: Final[int]
    time: Final[int]
    reason: Final[bytes]  # the last fields of its record

@final
class Unpacked(tuple[bytes, int, list[Deviation]]):
    calls: Final[bytes]  # an array of CALL
    arch: Final[int]
    deviations: Final[list[Deviation]]

@final
class Pace(tuple[int, int, int]):
    since: Final[int]
    events: Final[int]
    quiet: Final[int]  # how many of the times came before the thread was busy

@final
class Record(tuple[int, bool, int, int, bytes]):
    position: Final[int]  # of the call that caused it
    begins: Final[bool]  # it is the first record of its event
    time: Final[int]
    type: Final[int]
    text: Final[bytes]

def tick_ns(max_age_ms: int, /) -> int: ...
def compile(text: bytes, /) -> bytes | Refusal: ...
def abis() -> list[Abi]: ...

# Each gives a bool for each call. A call has one u32 in `numbers`, and four u64 in `arguments`.
def harmless(classes: bytes, numbers: bytes, /) -> bytes: ...
def waits(classes: bytes, numbers: bytes, arguments: bytes, /) -> bytes: ...
def on_descriptor(classes: bytes, numbers: bytes, /) -> bytes: ...
def closes(classes: bytes, numbers: bytes, /) -> bytes: ...
def only_opens(classes: bytes, numbers: bytes, arguments: bytes, /) -> bytes: ...
def fold(calls: bytes, anchored: bool, /) -> Fold:
    """If `anchored`, the last held call is left out."""

def name_matches(pattern: bytes, name: bytes, /) -> bool: ...
def unpack(
    bind: int,
    first: int,
    events: int,
    packed: bytes,
    addresses: list[bytes],
    version: int = 1,
    files: list[bytes] = ...,
    /,
) -> Unpacked:
    """The calls' addresses are appended to `addresses`, and their files to `files`.

    A file is its marks. An open's has two more lines: its CWD record's fields, and its PATH's.
    """

def find_remedy(fields: bytes, /) -> Remedy:
    """`fields` are a deviation record's, from reason= on."""

def keep_pace(since: int, events: int, times: bytes, /) -> Pace:
    """Count a thread's next events, whose times are u64, up to the one that makes it busy."""

@final
class Table:
    def __new__(cls, table: bytes, hash: bytes, /) -> Table: ...
    def describe(self) -> Description: ...
    def memory(self) -> Memory: ...
    def decode(
        self,
        bind: int,
        ident: int,
        first: int,
        events: int,
        packed: bytes,
        addresses: list[bytes],
        version: int = 1,
        files: list[bytes] = ...,
        /,
    ) -> Decoded:
        """The lists grow as in unpack()."""

@final
class Log:
    def __new__(cls, records: list[Record], /) -> Log: ...
    def move(self, position: int, now: int, /) -> None: ...
    def state(
        self, mode: int, max_age_ms: int, packs: bool = False, names: bool = False, /
    ) -> None: ...
    def repeat(self, table: Table, /) -> None: ...

@final
class Reducer:
    def __new__(
        cls,
        log: Log,
        table: Table | int,
        bind: int,
        mode: int,
        max_age_ms: int,
        packs: bool = False,
        /,
    ) -> Reducer:
        """A thread with no template has its architecture in place of a table, and always packs."""

    def feed(
        self,
        calls: bytes,
        addresses: list[bytes],
        identity: Identity = ...,
        files: list[File] = ...,
        /,
    ) -> bytes:
        """Do as the hook and then the worker. Return a bool for each call: it was held.

        In a call, HELD says only that a run could give it back whole. An identity lasts until
        another is given.
        """

    def expire(self, time: int, /) -> None: ...
    def heartbeat(self) -> None: ...
    def unbind(self) -> None: ...
