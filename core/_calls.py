"""Events cross to and from the C core as arrays of CALL, which is its `struct call`."""

import numpy as np

from .native import CALL_SIZE

CALL = np.dtype(
    [
        ("seq", "u8"),
        ("time", "i8"),
        ("seen", "i8"),
        ("position", "i8"),
        ("value", "u8", 5),
        ("nr", "u4"),
        ("idle", "u4"),
        ("address", "u4"),
        ("file", "u4"),
        ("step", "u2"),
        ("flags", "u1"),
        ("key", "u1"),
        ("carried", "u1"),
        ("unused", "u1", 3),
    ]
)
assert CALL.itemsize == CALL_SIZE

MEMBER = np.dtype([("seq", "i8"), ("time", "i8"), ("idle", "u4"), ("row", "u4")])
"""Its `struct member`: what is left of a call that is like another."""
