import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ultracker.evaluation import boxfile
from ultracker.model.errors import InputError

TRACK = "frame,seconds,target,x,y,w,h,confidence,lost\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("boxes") / "boxes.txt"

    def write_and_read(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return boxfile.read(path, origin=1, **options)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        "11,21,30.5,40\n12,22,30,40\n",
        "11\t21\t30.5\t40\r\n12\t22\t30\t40",
        "11,21,30.5,40\r12,22,30,40\r",
        "11,21\t30.5,40\n12,22 30,40\r\n",
        "  11  21  30.5  40 \n12, 22, 30, 40,\n",
        "\ufeffx,y,w,h\n\n11,21,30.5,40\n,,,\n12,22,30,40\n\n",
        "Boxes of run 7\nx;y;w;h\n11;21;30,5;40\n12;22;30;40\n",
        '"11","21","30,5","40"\n"12","22","30","40"\n',
        "# x y w h\n1.1e1 2.1e1 3.05e1 4e1\n# checked\n12 22 30 40\n",
        "[11, 21, 30.5, 40]\n[12, 22, 30, 40]\n",
        ",0,1,2,3\n0,11,21,30.5,40\n1,12,22,30,40\n",
        "0,1,2,3\n11,21,30.5,40\n12,22,30,40\n",
        ",Width (px),Height (px),Left,Top,note\n0,30.5,40,11,21,ok\n1,30,40,12,22,\n",
        "frame,x1,y1,x2,y2\n8,12,22,42,62\n7,11,21,41.5,61\n",
        "cx,cy,w,h\n26.25,41,30.5,40\n27,42,30,40\n",
        "Größe\n11,21,30.5,40\n12,22,30,40\n".encode("cp1252"),
        TRACK + "0,0,0,10,20,30.5,40,1,0\n1,0.04,0,11,21,30,40,0.5,FALSE\n",
    ],
)
def test_files_as_people_save_them_give_the_same_boxes(read, text):
    assert read(text).regions.tolist() == [[10, 20, 30.5, 40], [11, 21, 30, 40]]


@pytest.mark.parametrize("header", ["", "x,y,w,h\n"])
@pytest.mark.parametrize("row", ["NaN,NaN,NaN,NaN", "nan", "NA\tNA\tNA\tNA", "1,2,nan,4"])
def test_an_absent_target_keeps_its_row(read, header, row):
    regions = read(f"{header}{row}\n1,1,2,2\n{row}\n").regions
    assert np.isnan(regions).all(1).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no boxes"),
        ("x,y,w,h\n", "no boxes"),
        ("1,2,3,4\n1,2,3\n", "line 2: got 3 numbers"),
        ("1,2,3,4\n1,,3,4\n", "line 2: got 3 numbers"),
        ("0,1,2,3,4\n", "line 1: got 5 numbers"),
        ("1,2,oops,4\n", "line 1.*'oops'"),
        ("1,2,inf,4\n", "'inf'"),
        ("1,234;2;3;4\n", "could be 1.234 or 1234"),
        ("1,2,3,4\n".encode("utf-16"), "UTF-8"),
        ("m10,20,5,5,3,2,1\n", "masks"),
        ("x,y,w,h\n1,2,3,\n", "empty or NaN coordinate"),
        ("x,y\n1,2\n", "expected x, y, w and h"),
        ("x,y,w,h\n1,2,3\n", "3 values under 4 headings"),
        ("x,y,w,h,x\n1,2,3,4,5\n", "twice"),
        ("frame,x,y,w,h\n1,1,1,2,2\n3,1,1,2,2\n", "from frame 1 to 3"),
        (TRACK + "0,0,0,1,1,2,2,1,0\n0,0,1,1,1,2,2,1,0\n", "targets 0, 1; choose"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(read, text, message):
    with pytest.raises(InputError, match=f"boxes.txt.*{message}"):
        read(text)


def test_one_target_is_taken_from_a_track_file(read):
    rows = "5,0,0,1,1,2,2,1,0\n5,0,1,7,7,2,2,1,0\n6,0,0,1,1,2,2,1,0\n6,0,1,8,8,2,2,0,1\n"
    file = read(TRACK + rows, target=1)
    assert file.regions[:, 0].tolist() == [7, 8]
    assert (file.first_frame, file.lost.tolist()) == (5, [False, True])


def test_vot_marks_and_polygons(read):
    file = read("1\n1,1,5,1,5,3,1,3\n2\n0\n1,1,5,3\n")
    assert file.marks.tolist() == [1, 3, 2, 0, 3]
    assert file.regions[1].tolist() == file.regions[4].tolist() == [0, 0, 4, 0, 4, 2, 0, 2]


@given(
    st.lists(st.tuples(*[st.floats(-1e4, 1e4)] * 4), min_size=1, max_size=5),
    st.sampled_from([",", ", ", " ", "\t", ";"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_boxes_survive_any_separator(read, boxes, separator, ending):
    text = ending.join(separator.join(map(repr, box)) for box in boxes)
    np.testing.assert_array_equal(read(text).regions, np.subtract(boxes, [1, 1, 0, 0]))


@given(st.text('012.,;-e \t\n"#xywhnaframe', max_size=40))
def test_any_text_gives_boxes_or_a_message(read, text):
    try:
        file = read(text)
    except InputError as error:
        assert "boxes.txt" in str(error)
    else:
        assert file.regions.shape in ((len(file.marks), 4), (len(file.marks), 8))
