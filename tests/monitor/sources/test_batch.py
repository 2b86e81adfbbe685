import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.core.errors import InputError
from monitor.sources.batch import read_batch

COLUMNS = ("id", "clip", "reference")


def read(folder, text, encoding="utf-8"):
    (folder / "calls.csv").write_bytes(text.encode(encoding))
    return read_batch(folder / "calls.csv", COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        "id,clip,reference\n007,clips/é.mp4,\n",
        "\ufeffid;clip;reference\r\n007;clips\\é.mp4;\r\n;;\r\n",
        "sep=;\nID ; Clip ; Reference\n007 ; clips/é.mp4\n",
        "March calls\t\t\n\t\t\nreference\tnote\tclip\tid\n\ta, b\tclips/é.mp4\t007",
        '"id","clip","reference",,\r"007","clips/é.mp4","",,\r',
    ],
)
def test_spreadsheet_forms_read_alike(tmp_path, text):
    (row,) = read(tmp_path, text)
    assert (row.cells["id"], row.path("clip"), row.path("reference")) == ("007", tmp_path / "clips/é.mp4", None)
    assert row.fault is None


cells = st.text("aé,;\"' |\t=", min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_reads_back_whatever_a_csv_writer_wrote(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([COLUMNS, *rows])
    assert [tuple(row.cells.values()) for row in read(tmp_path_factory.getbasetemp(), text.getvalue())] == rows


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("id,clip,reference\né,a,b", "cp1252", "CSV UTF-8"),
        ("id,clip,reference\né,a,b", "utf-16", "CSV UTF-8"),
        ("id,clip,photo\n1,a,b", "utf-8", "no header row with the columns id, clip, reference"),
        ("id,clip,reference,clip\n1,a,b,c", "utf-8", "two columns are called clip"),
        ("id,clip,reference\n", "utf-8", "no call"),
    ],
)
def test_unusable_file_names_its_cause(tmp_path, text, encoding, cause):
    with pytest.raises(InputError, match=rf"calls\.csv: .*{cause}"):
        read(tmp_path, text, encoding)


def test_ambiguous_rows_are_marked_not_guessed(tmp_path):
    rows = read(tmp_path, 'id,clip,reference\n1,Doe, J.mp4,a.jpg\n2,b.mp4,\n3,"c.mp4,\n4,d.mp4,\n')
    assert [bool(row.fault) for row in rows] == [True, False, True]
