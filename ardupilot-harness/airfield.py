"""The rig in which the navio2 build flies: the board with its physics, on its owners' kernel."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..vm import qemu
from ..vm.targets import ARM, KERNELS
from .program import Program, Target
from .rig import Flight, Record, Rig

KERNEL = KERNELS["5.10-lpae"]
"""Without LPAE, the emulator has to flush its TLB at each syscall."""
OLDEST = (4, 6)
# A quadcopter in an X, with Emlid's power module and a GPS on MAVLink. ArduPilot takes offsets
# of 0 for a sensor that was never calibrated.
_PARAMETERS = """\
FRAME_CLASS 1
FRAME_TYPE 1
GPS1_TYPE 14
BATT_MONITOR 4
RC3_MIN 988
RC3_MAX 2012
INS_ACCOFFS_X 0.001
INS_ACCSCAL_X 1.001
INS_ACCSCAL_Y 1.001
INS_ACCSCAL_Z 1.001
COMPASS_OFS_X 1
"""
_FLIGHT_LOGS = "/var/lib/ardupilot/logs"


def can_fly(program: Program) -> bool:
    version = re.match(r"ArduCopter V(\d+)\.(\d+)", program.title)
    recent = version is not None and (int(version[1]), int(version[2])) >= OLDEST
    return recent and program.target == Target.NAVIO2 and program.debian_arch == ARM.debian


def moments(record: Record) -> dict[str, float]:
    """What the pilot reported, and the second at which it did."""
    reports = re.findall(r"^ *([\d.]+) s: (.*)", record.path("pilot").read_text(), re.MULTILINE)
    return {what: float(second) for second, what in reports}


class Airfield(Rig):
    """A flight here has a mission. It also leaves NAME.pilot, and ArduPilot's own NAME.BIN."""

    def __init__(self, program: Program, folder: Path, rules: str) -> None:
        super().__init__(program, folder, rules, KERNEL)
        self._on_board = False

    @property
    def _piloted(self) -> bool:
        return True

    def _machine(self, flights: Sequence[Flight], icount_shift: int) -> qemu.Machine:
        return replace(super()._machine(flights, icount_shift), arch=ARM, memory_mb=1024)

    def _board(self) -> str:
        # The packages have udev run ellipsis-motors.
        return "insmod /navio2.ko; ellipsis-motors"

    def _parameters(self, flight: Flight) -> str:
        return _PARAMETERS

    def _pilot(self, flight: Flight) -> str:
        script = ""
        if flight.attack:
            (self.folder / f"{flight.name}.sh").write_text(flight.attack)
            script = shlex.quote(f"/host/{flight.name}.sh")
        return f"missions {flight.mission} {script}"

    def _after(self, flight: Flight) -> str:
        return f"""{super()._after(flight)}
            for log in {_FLIGHT_LOGS}/*.BIN; do [ ! -e $log ] || cp $log {flight.name}.BIN; done
            cp /sys/module/navio2/parameters/longest_gap_us {flight.name}.gap"""

    def fly(self, flights: Sequence[Flight], icount_shift: int = 0) -> list[Record]:
        """Each in a boot of its own, since the vehicle stays where it came down."""
        return [Rig.fly(self, [flight], icount_shift)[0] for flight in flights]
