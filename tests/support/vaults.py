"""A board that flies to a vault."""

import zlib

from bench.sealing import wait_until

from . import sealed


def fly(board, text):
    sealed.start(board)
    board.feed(text + sealed.SEAL_NOW % 0)
    wait_until(lambda: text[-60:] in b"".join(path.read_bytes() for path in board.segments()[-2:]))
    board.deliver()
    board.stop()


def own_text(board):
    return b"".join(path.read_bytes() for path in board.segments())


def data_frame(at, text):
    packer = zlib.compressobj()
    return at.pack() + packer.compress(text) + packer.flush(zlib.Z_SYNC_FLUSH)


def keys(board, vault):
    return board.key, vault.folder / "vault.pub"
