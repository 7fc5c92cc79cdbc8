"""Files that a release wrote, which every later one must read. Add to them; never change them."""

from pathlib import Path

import pytest

from support import cli

V1 = Path(__file__).parent.parent / "samples/v1"


def test_a_template_of_version_1_compiles_to_the_same_table():
    assert cli.ellipsis("show", V1 / "sitl.tpl").out.startswith("# hash 352e554b5bbbc817, ")


@pytest.mark.parametrize(
    ("logs", "verdict"),
    [
        (["shadow-match"], "812 events. 747 were reconstructed: 0 exactly"),
        (["shadow-hp"], "812 events. 721 were reconstructed: 0 exactly"),
        (["shadow-exact"], "812 events. 721 were reconstructed: 721 exactly"),
        (["sitl-full", "sitl-exact"], "2,935 events. 2,718 were reconstructed: 2,718 exactly"),
    ],
)
def test_a_log_of_version_1_opens_whole(logs, verdict):
    assert verdict in cli.ellipsis("diff", *(V1 / f"{name}.log.zst" for name in logs)).out
