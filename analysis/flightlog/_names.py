"""The words for the numbers in flight logs."""

from collections.abc import Iterable, Sequence

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ._recording import Columns, Numbers


def _numbered(words: str) -> Sequence[str]:
    return [word.strip() for word in words.split(",")]


MODE_REASONS = _numbered(
    """, radio, ground station, radio failsafe, battery failsafe, ground station failsafe,
    EKF failsafe, GPS glitch, end of mission, throttle raised, fence breached, terrain failsafe,
    brake timed out, flip complete, avoidance, avoidance over, throw complete, termination,
    toy mode, crash failsafe, soaring, thermal found, thermal lost, failed transition,
    failed take-off, failsafe, initialised, surfaced, bad depth, leak failsafe, servo test,
    start-up, script, unavailable, autorotation, autorotation ended, soaring too high,
    soaring too low, soaring adrift, RTL complete, RTL complete, mission, FrSky, back in the fence,
    QRTL for RTL, end of auto RTL, loiter altitude reached, loiter in VTOL, radio back,
    QLAND for RTL, dead reckoning failsafe, take-off failsafe, DDS, auxiliary switch"""
)
"""ArduPilot's ModeReason."""

DISARM_REASONS = _numbered(
    """rudder, ground station, auxiliary switch, motor test, script, termination, CPU failsafe,
    battery failsafe, paused when landed, advanced failsafe, ADS-B, parachute, crash, landed,
    end of mission, fence breached, radio failsafe, idle, ground station failsafe,
    terrain failsafe, termination, terrain failsafe, motors detected, internal error, EKF failsafe,
    ground station failsafe, ground station failsafe, take-off timed out, landed,
    pilot input failsafe, toy mode, toy mode, landing, dead reckoning failsafe, black box, DDS"""
)
"""ArduPilot's AP_Arming::Method."""

PX4_MODES = _numbered(
    """MANUAL, ALTCTL, POSCTL, MISSION, LOITER, RTL, , , , , ACRO, , DESCEND, TERMINATION, OFFBOARD,
    STABILIZED, , TAKEOFF, LAND, FOLLOWME, PRECLAND, ORBIT, VTOL_TAKEOFF"""
)
"""PX4's nav_state. The blank ones have changed their meaning between releases."""


def word(words: Sequence[str], number: float) -> str | None:
    return (words[int(number)] or None) if 0 <= number < len(words) else None


def _member(enumeration: str, number: float) -> str | None:
    if number != number:
        return None
    entry = mavlink.enums[enumeration].get(number)
    return str(entry.name).removeprefix(f"{enumeration}_") if entry else f"{number:.0f}"


def commands(
    time: Numbers,
    numbers: Iterable[float],
    senders: Iterable[tuple[float, float]],
    results: Iterable[float],
) -> Columns:
    """A sender is a system and a component. A result that is not known is NaN."""
    return {
        "time": time,
        "command": [_member("MAV_CMD", number) for number in numbers],
        "sender": [f"{system:.0f}/{component:.0f}" for system, component in senders],
        "result": [_member("MAV_RESULT", result) for result in results],
    }
