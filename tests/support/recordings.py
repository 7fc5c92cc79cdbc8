"""Recordings of the real ArduCopter, where they are to be had."""

from ellipsis_audit.vm.cache import CHECKOUT

from . import raw

RECORDINGS = CHECKOUT.parent / "shared/recordings"


def check_attack(reduced):
    writes = raw.records(reduced, "SYSCALL", exe="/tmp/pwm-override", syscall="64")
    assert len(writes) == 400
    assert all(write.has(a0="3", a1="4577e8", a2="7", exit="7") for write in writes)
