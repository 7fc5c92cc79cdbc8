"""A log, reduced or not: its events, and what is wrong with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core import native
from ..core.errors import InputError
from ..core.template import Compiled
from .accounting._boots import Boots
from .accounting._clock import Clock
from .accounting._expected import Expectations
from .accounting._late import Reordering
from .accounting._losses import Accounting
from .accounting._monotonic import Monotonic
from .accounting._order import in_order
from .accounting._spans import Spans
from .events import Events, Flag
from .folded import Folded
from .input import _reader
from .input._source import Progress, Source
from .reduced import _records
from .reduced._catalogue import Catalogue, Identity
from .reduced._packs import Unpacker
from .reduced._records import DamagedError, EllipsisRecord, Pack, Run
from .reduced._runs import Expander, Timing
from .strings import Strings, readable
from .writer import Writer

MAX_PROBLEMS = 100
"""More are counted, but not described."""
_EXPANSION = 100_000
_CUT = "the compressed data is cut short: the file is read up to here"


@dataclass(frozen=True)
class Problem:
    file: Path
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


class Log:
    """Go through it once, with records(), expanded() or events(). Then read its accounts."""

    def __init__(
        self,
        paths: Sequence[Path] | Source,
        progress: Progress | None = None,
        templates: Iterable[Compiled] = (),
        strings: Strings | None = None,
    ) -> None:
        self.source = paths if isinstance(paths, Source) else Source(paths)
        self.strings = strings or Strings()
        self.boots = Boots()
        self.catalogue = Catalogue(self.strings)
        self.accounting = Accounting(self.boots, self.source)
        self._writer = Writer(self.strings, self.catalogue)
        self._reordering = Reordering(self._writer)
        self.positions = self._reordering.positions
        """Turns events' lines into numbers that rise in the kernel's order."""
        self._expectations = Expectations(self.accounting, self.positions)
        self.clock = Clock(self.positions)
        self.monotonic = Monotonic(self.positions)
        self.problems: list[Problem] = []
        self.problem_count = 0
        self.record_count = 0
        self.unparsed = Spans()
        self.unusable: list[int] = []
        """The lines of our own records that parse, and yet cannot be used."""
        self.runs = self.packs = 0
        self.shadow_events = 0
        self.on_timing: Callable[[Timing], object] | None = None
        self._progress = progress
        self._looked_ahead = False
        self._given = list(templates)
        for compiled in self._given:
            self.catalogue.add_template(compiled)

    def again(self, progress: Progress | None = None) -> "Log":
        """The same log, to go through afresh."""
        return Log(self.source, progress, self._given, self.strings)

    def cite(self, line: int) -> tuple[str, int]:
        name, number = self.source.locate(line)
        return readable(bytes(name)), number

    def place(self, line: int) -> str:
        return "{}:{}".format(*self.cite(line))

    def breaks(self, boot: int) -> list[int]:
        """The positions before which records are known to be missing, so far."""
        return sorted(self.positions(np.array(self.accounting.breaks(boot), np.int64)).tolist())

    def _complain(self, line: int, cause: str) -> None:
        self.problem_count += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(*self.source.locate(line), cause))

    @property
    def unparsed_lines(self) -> int:
        return self.unparsed.count

    def _tally(self, records: int, other: list[int], torn: list[int]) -> None:
        self.record_count += records
        self.unparsed.add(np.array(other + torn, np.int64))
        self.accounting.damaged += torn
        causes = dict.fromkeys(other[:MAX_PROBLEMS], "not an audit record")
        causes |= dict.fromkeys(torn[:MAX_PROBLEMS], "a record that is cut short or malformed")
        self.problem_count += len(other) + len(torn) - len(causes)
        for line in sorted(causes):
            self._complain(line, causes[line])

    def records(self) -> Iterator[Events]:
        """What is written, in the kernel's order, with runs unexpanded and with shadow copies."""
        found = False
        batches = _reader.read(self.source, self.strings, self.boots, self._tally, self._progress)
        for batch in self._reordering.restored(batches):
            found = True
            self.clock.add(batch)
            self.monotonic.add(batch)
            yield batch
        if not found and self.problems:
            first = self.problems[0]
            raise InputError(
                "this is not an audit log: no line is a record", first.file, first.line
            )
        # They cost more than a line, so they come first.
        self.problems[:0] = [Problem(file, line, _CUT) for file, line in self.source.cuts.items()]
        self.problem_count += len(self.source.cuts)

    def expanded(self) -> Iterator[Events]:
        """Each event once, in that order, and our records other than runs, packs and templates."""
        return (folded.events() for folded in self.folded())

    def folded(self) -> Iterator[Folded]:
        """The same, in far fewer rows where the log is reduced."""
        return self._expectations.marked(self._accounted())

    def _accounted(self) -> Iterator[Folded]:
        for records in self.records():
            shadow = records.has(Flag.SHADOW)
            self.shadow_events += int(shadow.sum())
            for batch in self._expand(records, ~shadow):
                self.accounting.add_events(batch)
                yield batch

    def events(self) -> Iterator[Events]:
        """The same in order of time, which is never against the order of any one thread."""
        return in_order(self.folded(), self.strings, self.clock)

    def _expand(self, records: Events, keep: np.typing.NDArray[np.bool_]) -> Iterator[Folded]:
        expander, unpacker = Expander(self.strings, self.catalogue), Unpacker(self.strings)
        start = 0

        def up_to(end: int) -> Folded:
            kept = start + np.flatnonzero(keep[start:end])
            (run, at), (packed, packed_at) = expander.fold(records), unpacker.fold(records)
            in_full = Folded.of(records if len(kept) == len(records) else records.take(kept))
            if not len(run) + len(packed):
                return in_full
            whole = Folded.join([run, packed, in_full])
            whole = whole.take(np.argsort(whole.each(np.r_[at, packed_at, kept]), kind="stable"))
            return self._with_opens(whole)

        indices = np.flatnonzero(records.has(Flag.ELLIPSIS))
        for index, boot in zip(indices.tolist(), records["boot"][indices].tolist(), strict=True):
            try:
                keep[index] = self._read_ours(records, boot, index, expander, unpacker)
            except DamagedError as error:
                keep[index] = False
                line = int(records["line"][index])
                self.accounting.damaged.append(line)
                self.unusable.append(line)
                self._complain(line, f"a record of Ellipsis cannot be used: {error}")
            if expander.count + unpacker.count >= _EXPANSION:
                yield up_to(index)
                start = index
        yield up_to(len(records))

    def _with_opens(self, folded: Folded) -> Folded:
        """An open has text, and that tells its time and its number."""
        folded = folded.unfold(self._writer.opens(folded.rows))
        self._writer.spell_opens(folded.rows)
        return folded

    def _take_note(self, record: EllipsisRecord, boot: int, line: int) -> None:
        if record.kind == "state" and record.number("version") > native.LOG_VERSION:
            raise DamagedError("it was written by a later version of Ellipsis")
        self.accounting.add_record(record, boot, line)
        self._expectations.add_record(record, boot, line)
        self.catalogue.add_record(record, boot)

    def _read_ours(
        self, records: Events, boot: int, index: int, expander: Expander, unpacker: Unpacker
    ) -> bool:
        """Return whether the record still means anything once runs and packs are expanded."""
        record = _records.parse(records.texts[index])
        if isinstance(record, EllipsisRecord):
            told = [record]
            if record.kind == "pack":
                self.packs += 1
                told = unpacker.add(index, Pack.of(record), self.catalogue.identity_in(record))
            for each in told:
                self._take_note(each, boot, int(records["line"][index]))
            return record.kind not in ("template", "pack")

        self.runs += 1
        timing = expander.add(index, record, *self._resolve(record, boot))
        self._expectations.add_accepted(record, boot)
        if timing and self.on_timing:
            self.on_timing(timing)
        return False

    def _resolve(self, run: Run, boot: int) -> tuple[Identity, Compiled]:
        identity = self.catalogue.identities.get((boot, run.bind, run.ident))
        if identity and identity.hash in self.catalogue.templates:
            return identity, self.catalogue.templates[identity.hash]
        if not self._looked_ahead:
            self._look_ahead()
            return self._resolve(run, boot)
        self.accounting.add_unexpanded(run, boot)
        missing = f"template, with the hash {identity.hash}," if identity else "thread record"
        advice = "; --templates can supply it" if identity else ""
        raise DamagedError(f"it is a run whose {missing} is not in the log{advice}")

    def _look_ahead(self) -> None:
        """A rotated file has runs before the first repetition of what they refer to."""
        self._looked_ahead = True
        for records in _reader.read(self.source, self.strings, Boots()):
            found = records.take(records.has(Flag.ELLIPSIS))
            for line, boot in zip(found.texts, found["boot"].tolist(), strict=True):
                with suppress(DamagedError):
                    if b' ellipsis="run"' not in line:
                        self.catalogue.add_record(EllipsisRecord(line), boot)

    def warnings(self, of_losses: bool = True) -> list[str]:
        """What a user must know before trusting a result."""
        found = [str(problem) for problem in self.problems[:10]]
        if self.problem_count > len(found):
            found.append(f"and {self.problem_count - len(found):,} more such lines")
        found += [str(Problem(*assumption)) for assumption in list(self.source.assumptions)[:10]]
        found += self.source.left_out[:10]
        skips = self.source.skips()
        found += [f"{self.place(line)}: the rotated file before it is missing" for line in skips]
        if of_losses and (lost := self.accounting.lost().total()):
            found.append(f"{lost:,} events are missing from the log; see 'ellipsis summary'")
        return found
