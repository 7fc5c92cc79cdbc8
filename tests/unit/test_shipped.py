"""The templates in templates/, on cuts of later boots of the real ArduCopter."""

from pathlib import Path

import pytest

from ellipsis_audit.vm.cache import CHECKOUT
from support import cli

SAMPLES = Path(__file__).parent.parent / "samples/arducopter"


@pytest.mark.parametrize("build", ["navio2", "sitl"])
def test_they_reduce_a_later_boot_and_lose_nothing(tmp_path, build):
    full, reduced = SAMPLES / f"{build}.log.zst", tmp_path / "reduced.log"
    cli.ellipsis(
        "reduce", full, "-t", CHECKOUT / f"templates/arducopter-4.1.3-{build}", "-o", reduced
    )
    assert ", 0 within bounds" in cli.ellipsis("diff", full, reduced).out
    found = cli.summary(reduced)
    assert found["reduced_events"] > 0.9 * found["syscall_events"] > 2000
