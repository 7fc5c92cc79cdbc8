"""The simulated Navio2 by itself: its physics, its buses, its watchdog and its radio."""

import math

import pytest

from ellipsis_audit.vm import qemu
from support.guest import Guest, machine

SCRIPT = """
look() {
    { cat /proc/navio2/vehicle; /tmp/sensors
      echo frames $(cat /sys/module/navio2/parameters/frames)
      echo current $(cat /sys/kernel/rcio/adc/ch3); } >/tmp/look
    cp /tmp/look $1.look
}
# drive SWAY ROUNDS PULSE...: every 20 ms, with pulses that differ by SWAY from the last round's.
drive() {
    sway=$1 rounds=$2; shift 2
    for round in $(seq $rounds); do
        channel=0
        for pulse; do
            echo $((pulse + round % 2 * sway))000 >/sys/class/pwm/pwmchip0/pwm$channel/duty_cycle
            channel=$((channel + 1))
        done
        sleep 0.02
    done
}
radio() {
    echo "$2" >/proc/navio2/radio; sleep 0.05
    cat /sys/kernel/rcio/rcin/ch[0-3] >$1.rcin
}
afresh() { rmmod navio2; insmod /navio2.ko $1; }

insmod /navio2.ko; look rest
echo worker $(cut -d ' ' -f 19,41 /proc/$(pidof rcio_worker)/stat) >priority.look
ellipsis-motors; echo raised $(cut -d ' ' -f 40 /proc/$(pidof rcio_worker)/stat) >>priority.look
echo 100 >/sys/module/navio2/parameters/i2c_khz; look slow
radio on "1500 988 2012 1100"; radio wild "799 2501 800 2500"; radio off off; radio back 1200
attempt words sh -c 'echo 1500 up >/proc/navio2/radio'
attempt many sh -c 'echo $(seq 1001 1017) >/proc/navio2/radio'

drive 1 25 1300 1300 1300 1300; look weak
drive 1 50 1800 1800 1800 1800; look climbing
sleep 0.05; look pause
sleep 0.3; look falling
sleep 3; look fallen
drive 0 25 1300 1300 1300 1300; look steady

turn() { name=$1; shift; afresh; drive 1 15 1900 1900 1900 1900; drive 1 10 $*; look $name; }
turn roll 1580 1620 1620 1580
turn pitch 1620 1580 1620 1580
turn yaw 1800 1800 1400 1400
afresh instant=1; drive 1 15 1900 1900 1900 1900; look instant
rmmod navio2
"""
ONE_G, PER_RADIAN, PER_METRE = 2048, 939.7, 611
"""The chips' counts."""


@pytest.fixture(scope="module")
def guest(request, tmp_path_factory):
    chosen = machine(request.config)
    if not (chosen.arch.has_navio2 and chosen.flavour.takes_navio2):
        chosen = qemu.Machine(icount=True)
    return Guest(chosen, tmp_path_factory.mktemp("navio2")).run([], SCRIPT)


def look(guest, name):
    lines = map(str.split, (guest.folder / f"{name}.look").read_text().splitlines())
    return {key: [*map(int, rest)] if rest[1:] else int(rest[0]) for key, *rest in lines}


def test_at_rest_it_feels_gravity_and_the_earths_field(guest):
    rest = look(guest, "rest")
    assert rest["accelerometer"] == pytest.approx([0, 0, ONE_G], abs=3)
    assert rest["gyroscope"] == pytest.approx([0, 0, 0], abs=3)
    assert [0.58 * count for count in rest["compass"]] == pytest.approx([202, 12, -481], abs=5)


def test_it_stays_down_until_the_motors_lift_its_weight(guest):
    weak, climbing = look(guest, "weak"), look(guest, "climbing")
    assert weak["motors"] == pytest.approx([300] * 4, abs=2)
    assert weak["position"][2] > 0
    assert climbing["position"][2] < -2000
    assert climbing["position"][:2] == pytest.approx([0, 0], abs=20)
    assert climbing["accelerometer"][2] > 1.2 * ONE_G
    assert climbing["current"] > 3 * weak["current"]


def test_the_barometer_follows_its_height(guest):
    climbing = look(guest, "climbing")
    metres = (look(guest, "rest")["barometer"] - climbing["barometer"]) / PER_METRE
    assert metres == pytest.approx(-climbing["position"][2] / 1000, abs=0.5)


@pytest.mark.parametrize(("name", "axis"), [("roll", 0), ("pitch", 1), ("yaw", 2)])
def test_uneven_motors_turn_it_as_ardupilots_mixer_expects(guest, name, axis):
    turning = look(guest, name)
    rate = turning["rotation"][axis]
    assert rate > 500
    assert math.hypot(*turning["rotation"]) == pytest.approx(rate, rel=0.02)
    assert turning["attitude"][1 + axis] > 20
    right, forward, up = (1000 * count / PER_RADIAN for count in turning["gyroscope"])
    assert (forward, right, -up)[axis] == pytest.approx(rate, rel=0.2)


def test_a_tilt_moves_it_and_a_turn_moves_the_compass(guest):
    assert look(guest, "roll")["velocity"][1] > 20
    assert look(guest, "pitch")["velocity"][0] < -20
    assert look(guest, "yaw")["compass"][1] > look(guest, "rest")["compass"][1] + 20


def test_the_watchdog_stops_the_motors_after_100_ms(guest):
    assert min(look(guest, "pause")["motors"]) > 790
    falling, fallen = look(guest, "falling"), look(guest, "fallen")
    assert max(falling["motors"]) < 5
    assert abs(falling["accelerometer"][2]) < 0.2 * ONE_G
    assert fallen["frames"] == falling["frames"]
    assert fallen["impact"] > 5000


def test_writes_that_change_nothing_do_not_feed_it(guest):
    steady = look(guest, "steady")
    assert 20 < steady["frames"] - look(guest, "fallen")["frames"] < 60
    assert max(steady["motors"]) < 5


def test_rcio_worker_is_an_ordinary_thread_until_it_is_raised(guest):
    assert look(guest, "priority") == {"worker": [0, 0], "raised": 8}


def test_a_transfer_takes_its_bits_time(guest):
    rest, slow, instant = (look(guest, name) for name in ("rest", "slow", "instant"))
    assert 72 <= rest["i2c_us"] - instant["i2c_us"] < 150
    assert 720 <= slow["i2c_us"] - instant["i2c_us"] < 850
    assert 92 <= rest["spi_us"] - instant["spi_us"] < 150


def test_the_instant_board_lies_still(guest):
    instant = look(guest, "instant")
    assert (instant["frames"], instant["position"]) == (0, look(guest, "rest")["position"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("on", "1500\n988\n2012\n1100\n"),
        ("wild", "1500\n988\n800\n2500\n"),
        ("off", "0\n0\n0\n0\n"),
        ("back", "1200\n0\n800\n2500\n"),
    ],
)
def test_a_channel_reads_as_2_4_or_5_bytes(guest, name, text):
    assert (guest.folder / f"{name}.rcin").read_text() == text


@pytest.mark.parametrize("name", ["words", "many"])
def test_the_radio_refuses_what_is_not_pulses(guest, name):
    status, output = guest.said(name)
    assert status == 1
    assert "Invalid argument" in output
