"""Log sizes in each mode, beside stock audit, each also compressed with zstd."""

import argparse
import tempfile
from pathlib import Path

import zstandard

from ellipsis_audit.analysis import diff
from ellipsis_audit.auditlog.log import Log
from ellipsis_audit.cli.terminal import print_table
from ellipsis_audit.core.native import Mode

from .common import reduced, templates_from, two_logs

LEVELS = (3, 19)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+", help="LEARN and TRY, or one log to halve")
    with tempfile.TemporaryDirectory() as scratch:
        learn_from, full = two_logs(parser.parse_args().logs, Path(scratch))
        templates = templates_from(learn_from)
        logs = {"stock": full} | {m.name.lower(): reduced(full, templates, m) for m in Mode}
        rows = []
        for name, path in logs.items():
            text, truth = path.read_bytes(), Log([full])
            sizes = [len(text), *(len(zstandard.compress(text, level)) for level in LEVELS)]
            comparison = diff.compare(truth, Log([path], strings=truth.strings))
            cells = [f"{size:,} ({1 - size / full.stat().st_size:.2%})" for size in sizes]
            rows.append([name, *cells, comparison.differences])
    columns = ["bytes (smaller by)", *(f"with zstd -{level}" for level in LEVELS)]
    print_table(["mode", *columns, "differences"], rows)


if __name__ == "__main__":
    main()
