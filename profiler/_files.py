"""Tells the reducer what each event of a log acted on, as the kernel's hook would have."""

import re
import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..auditlog.events import Events, Flag, Mask, codes, firsts
from ..auditlog.strings import NODE, Strings, decode, encode
from ..core import native
from ..core.syscalls import Abi
from ..tracing._descriptors import Mark

_MINOR_BITS = 20
_NO_OTHER = (b"/sys/", b"/proc/", b"/dev/")
"""The kernel tells these files apart by where they are, or by their device: not by inode."""
_INODE = re.compile(rb"([0-9a-f]{2,3}):([0-9a-f]{2,5})/(0|[1-9]\d{0,18})")
_HEAD, _END = NODE + rb"type=%s \S+ ", rb"(?:\x1d.*)?\n"
_NUMBER = rb"(0|[1-9]\d{0,8})"
_OPEN = re.compile(
    _HEAD % b"SYSCALL"
    + rb".* items=1 .* key=[^ \x1d]+"
    + rb"(?: (?:tid|nsec|bind|seq|idle|file|file_id|reconstructed|expected)=[^ \x1d]+)*"
    + _END
    + rb"(?:%scwd=([^ \x1d\n]+)%s)?" % (_HEAD % b"CWD", _END)
    + _HEAD % b"PATH"
    + rb"item=0 name=(\S+) inode=(\d+) dev=(\S+) mode=(0|0[1-7][0-7]{0,4}|01[0-7]{5}) "
    + rb"ouid=%s ogid=%s rdev=(\S+) nametype=NORMAL " % (_NUMBER, _NUMBER)
    + rb"cap_fp=0 cap_fi=0 cap_fe=0 cap_fver=0 cap_frootid=0"
    + _END
    + rb"(?:%sproctitle=\S*%s)?" % (_HEAD % b"PROCTITLE", _END)
)


def _identify(inode: bytes) -> tuple[int, int] | None:
    """None unless the kernel would spell it just as the log does."""
    if not (found := _INODE.fullmatch(inode)):
        return None
    major, minor = int(found[1], 16), int(found[2], 16)
    usual = b"%02x:%02x/%s" % (major, minor, found[3]) == inode
    return (major << _MINOR_BITS | minor, int(found[3])) if usual else None


def _is_usual(text: bytes) -> bool:
    return encode(decode(text)) == text and b"\0" not in decode(text)


@lru_cache(1 << 12)
def _file(name: bytes, inode: bytes, guessed: bool) -> native.File:
    name = name.partition(b"\0")[0]
    if len(name) >= native.PATH_SIZE:
        return native.File(b"/(too long)")
    found = _identify(inode) if name.startswith(b"/") else None
    instance = 0 if name.startswith(_NO_OTHER) else zlib.crc32(inode)
    return native.File(name, guessed, (*found, instance) if found else None)


@lru_cache(1 << 12)
def _opened(file: native.File, *fields: bytes) -> native.File:
    cwd, name, inode, dev, mode, uid, gid, rdev = fields
    device = _identify(rdev + b"/0")
    same = file.identity and _identify(b"%s/%s" % (dev, inode)) == file.identity[:2]
    if not (same and device and _is_usual(name) and (not cwd or _is_usual(cwd))):
        return file
    numbers = int(mode, 8), int(uid), int(gid), device[0]
    return file._replace(open=native.Open(decode(name), decode(cwd) if cwd else None, *numbers))


def of(
    events: Events, abi: Abi, strings: Strings
) -> tuple[list[native.File], NDArray[np.int64], Mask]:
    """The files, after a blank; each event's; and which are opens whose records a file keeps."""
    succeeded = events.has(Flag.FINISHED) & ~events.has(Flag.FAILED)
    opens = abi.opens(events["nr"]) & succeeded
    names = events["name"] * (opens | abi.on_descriptor(events["nr"]))
    columns = names, events["inode"], events["mark"] == Mark.DOUBTFUL
    numbers = codes(*columns)
    samples = zip(*(column[firsts(numbers)].tolist() for column in columns), strict=True)
    files = [native.File(b"")]
    files += [_file(strings[name], strings[inode], doubt) for name, inode, doubt in samples]
    numbers = np.where(names, numbers + 1, 0)

    kept = np.zeros(len(events), bool)
    for index in np.flatnonzero(opens & (names != 0)).tolist():
        if found := _OPEN.fullmatch(events.texts[index] or b""):
            files.append(_opened(files[numbers[index]], *found.groups(b"")))
            numbers[index], kept[index] = len(files) - 1, files[-1].open is not None
    return files, numbers, kept
