"""What C does for a table and its CSV, beside the plain way to do it."""

import json

import pyarrow as pa
import pyarrow.csv
from hypothesis import given, settings
from hypothesis import strategies as st

from ellipsis_audit.analysis.export._csv import for_spreadsheets, write_csv
from ellipsis_audit.auditlog.input import _scanner
from ellipsis_audit.auditlog.strings import (
    Strings,
    as_cell,
    decode,
    encode,
    fields,
    harmless,
    integer,
    readable,
)
from ellipsis_audit.tracing._auxiliary import arguments

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
TEXT = st.text(st.sampled_from([*'ab "=+-@,\\\0\t\n\r\x1d\x7f', "é", "\u202e"]), max_size=20)
VALUE = st.sampled_from([b"7", b'"12"', b"?", b"", b'"a b"', b'"', b"4100", b"41f", b"9" * 19])
NAME = st.sampled_from(
    [b" pid=", b" ppid=", b" uid=", b" old-auid=", b" auid=", b" comm=", b"exe="]
)


def spelled(batch):
    pieces = []
    write_csv([batch], batch.schema, pieces.append)
    return b"".join(pieces)


@QUICK
@given(
    st.lists(st.tuples(st.none() | TEXT, st.none() | st.integers(-(2**63), 2**63 - 1)), min_size=1)
)
def test_csv_is_arrows_with_each_text_made_safe(rows):
    texts, numbers = zip(*rows, strict=True)
    safe = pa.array([text and as_cell(harmless(text)) for text in texts], pa.string())
    texts, numbers = pa.array(texts, pa.string()), pa.array(numbers, pa.int64())
    ours = pa.record_batch({"=a": texts, "b": texts.dictionary_encode(), "c": numbers})
    assert for_spreadsheets(ours)["b"] == safe
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.record_batch({"'=a": safe, "b": safe, "c": numbers})[1:], sink)
    assert spelled(ours[1:]) == sink.getvalue().to_pybytes()


def test_a_row_may_be_longer_than_a_piece_of_the_output():
    batch = pa.record_batch({"a": ["b", "\1" * 2**21, "c"]})
    assert spelled(batch) == b'"a"\n"b"\n"%s"\n"c"\n' % (b"\\x01" * 2**21)


@QUICK
@given(st.lists(NAME | VALUE, max_size=14).map(b"".join))
def test_a_task_is_what_its_fields_say(text):
    strings, found = Strings(), fields(text)
    task = strings.task(strings.add(text))._asdict()
    assert task == {
        name: (decode if name in ("comm", "exe") else integer)(found.get(name.encode(), b""))
        for name in task
    }


@QUICK
@given(st.lists(TEXT.map(str.encode) | st.binary(max_size=3), min_size=1, max_size=4))
def test_arguments_and_titles_come_back(words):
    body = b"".join(b" a%d=%s" % (index, encode(word)) for index, word in enumerate(words))
    record = b"type=EXECVE msg=audit(1.000:1): argc=%d%s\n" % (len(words), body)
    assert json.loads(arguments(record)) == list(map(readable, words))
    title = b"\0".join(words)
    assert _scanner.title(b"proctitle=" + encode(title)) == title.replace(b"\0", b" ").rstrip()
