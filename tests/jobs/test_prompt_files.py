import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.jobs.cells import from_cell, tidy, to_cell
from ultracker.jobs.prompt_files import read_prompts
from ultracker.model.errors import InputError

HEADER = "frame,target,x,y,w,h,label\n"
CLEAN = HEADER + "3,7,10.5,20,30,40,José\n12,ball,-1,2,3.25,4,\n"


@pytest.fixture
def read(tmp_path):
    def from_texts(*texts):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_prompts(paths)

    return from_texts


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("-", "\u2212"),
        "Match of the day,,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n# a note\n"),
        CLEAN + CLEAN.replace("é", "e\u0301"),
        ',Label,Track ID,Frame,Left,Top,"Width (px)",Height,id2\n'
        '0,,ball,12.0,-1,2,"3,25",4,a\n1,"José",7.0,3.0,"10,5",20,30,40,b',
    ],
)
def test_a_file_is_read_however_it_was_saved(read, text):
    prompts = read(text)
    boxes = {(at, t): row.box for at, rows in prompts.rows.items() for t, row in rows.items()}
    assert boxes == {(3, "7"): (10.5, 20, 30, 40), (12, "ball"): (-1, 2, 3.25, 4)}
    assert prompts.labels == {"7": "José", "ball": ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a header"),
        ("3,7,10,20,30,40\n", "expected a header"),
        ("frame,target,x,y,x2,y2\n", "lacks w, h"),
        (HEADER, "no box"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (HEADER + "1:03,7,1,2,3,4", "line 2.*'1:03'"),
        (HEADER + "2.5,7,1,2,3,4", "frame's number"),
        (HEADER + "1.000,7,1,2,3,4", "ambiguous"),
        (HEADER + '1,7,"1,200",2,3,4', r"could be 1\.2 or 1200"),
        ("frame;target;x;y;w;h\n1;7;1.200;2,5;3;4", r"could be 1\.2 or 1200"),
        (HEADER + "1,7,1,5,2,5,3,4", "8 values under 7"),
        (HEADER + "1,7,1,,3,4", "needs all"),
        (HEADER + "1,7", "2 values under 7"),
        (HEADER + "1,7,1,2,0,4", "above 0"),
        (HEADER + "1,,1,2,3,4", "no id"),
        (CLEAN + "3,7,1,2,3,4", "line 4.*another box"),
        (CLEAN + "4,7,1,2,3,4,Maria", "'Maria' here"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("cell", ["1,100.5", "1.100,5", "1\xa0100,5"])
def test_thousands_are_read_where_they_can_be_nothing_else(read, cell):
    assert read(f'{HEADER}0,a,"{cell}",2,3,4').rows[0]["a"].box[0] == 1100.5


def test_a_later_file_corrects_an_earlier_one(read):
    prompts = read(CLEAN, HEADER + "3,7,1,2,3,4\n9,7,,,,\n")
    assert prompts.rows[3]["7"].box == (1, 2, 3, 4) and prompts.rows[9]["7"].gone
    assert prompts.labels["7"] == "José"


@given(st.text("=+-@'\",; a\n\t") | st.text())
def test_text_comes_back_from_a_cell_and_is_never_a_formula(text):
    (_, cell), *_ = csv.reader([f"0,{to_cell(tidy(text))}"])
    assert from_cell(cell) == tidy(text) and not cell.startswith(tuple("=+-@"))
