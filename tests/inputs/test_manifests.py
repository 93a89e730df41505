import pytest

from graphrec.errors import InputError
from graphrec.inputs.sets import read_examples

CLEAN = """path,label,mask,left,top,right,bottom,pose,category
parts/ä.png,007,cut/a.png,1.5,2,30,25,-22.5,tools
parts/b.png,"Tea, ""green""\",,,,,,0,food
"""
SEMICOLONS = """path;label;mask;left;top;right;bottom;pose;category
parts/ä.png;007;cut/a.png;1,5;2;30;25;-22,500;tools
parts/b.png;Tea, "green";;;;;;0;food
"""
FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "headings": CLEAN.replace("path,label,mask,left", " File Name ,CLASS,Mask_Path,Left (px)"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "title": 'Our 5" parts; by label,,,\n\n' + CLEAN,
    "windows paths": CLEAN.replace("parts/", ".\\Parts\\").replace("b.png", "B.PNG").replace("t/", "t\\"),
    "mac paths": CLEAN.replace("ä", "a\u0308"),
    "spaces": CLEAN.replace(",007,", " , 007 , "),
    "no-break space": CLEAN.replace("Tea, ", "Tea,\u00a0"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "placeholders": CLEAN.replace(",,,,,,", ",N/A,-,NaN,,,"),
    "typed numbers": CLEAN.replace("-22.5", "\u221222.5°").replace(",30,", ",3.0E+01,"),
    "sizes": CLEAN.replace("left,top,right,bottom", "x,y,width,height").replace("30,25", "29.5,24"),
    "one cell": CLEAN.replace("left,top,right,bottom", "box")
    .replace("1.5,2,30,25", '"[1.5, 2, 30, 25]"')
    .replace(",,,,,,", ",,,"),
}


@pytest.fixture
def read(tree):
    root = tree(["parts/ä.png", "parts/b.png"], ["cut/a.png"])

    def read(content, **keywords):
        (root / "set.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_examples(root / "set.csv", **keywords)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_as_spreadsheets_save_it(read, tmp_path, form):
    assert read(FORMS[form]).fit_arguments() == {
        "images": [str(tmp_path / "parts/ä.png"), str(tmp_path / "parts/b.png")],
        "labels": ["007", 'Tea, "green"'],
        "masks": [str(tmp_path / "cut/a.png"), None],
        "boxes": [(1.5, 2, 30, 25), None],
        "poses": [-22.5, 0],
        "categories": {"category": ["tools", "food"]},
    }


def test_several_angles_and_named_categories(read):
    found = read("path,label,pose1,pose2,category:Aisle,category_kind,price\nparts/b.png,NA,1,2,3,tea,9")
    assert (found.labels, found.poses) == (["NA"], [(1, 2)])
    assert list(found.categories.items()) == [("Aisle", ["3"]), ("kind", ["tea"])]
    assert "unused columns: 'price'" in found.layout
    assert read('path,label,pose\na,a,10 20\na,a,"(10, 20)"\na,a,"10,5"').poses == [(10, 20), (10, 20), 10.5]


def test_photos_with_several_objects_or_none(read):
    found = read("path,label,box\nparts/b.png,a,1 2 8 9\nparts/b.png,b,3 4 8 9\nparts/ä.png,,")
    assert (found.labels, found.boxes) == (["a", "b", None], [(1, 2, 8, 9), (3, 4, 8, 9), None])
    assert found.fit_arguments()["labels"] == ["a", "b"]
    with pytest.raises(InputError, match=r"b\.png has no label"):
        read("path,label\nparts/ä.png,a\nparts/b.png,").fit_arguments()


def test_two_encodings_of_an_accent_are_one_label(read):
    assert read("path,label\na,cafe\u0301\nb,caf\u00e9").labels == ["cafe\u0301"] * 2


def test_masks_from_a_folder(read, tree):
    root = tree(masks=["shapes/b_mask.png"])
    found = read("path,label\nparts/ä.png,a\nparts/b.png,b", masks=root / "shapes")
    assert found.masks == [None, str(root / "shapes/b_mask.png")]


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (",", ["1.234"], [1.234]),
        (";", ["1,234"], [1.234]),
        (";", ["1.234", "0,5"], [1234, 0.5]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        (",", ['"1,234"', "0.5"], [1234, 0.5]),
        (";", ["1.234,5", "1\u00a0234,5"], [1234.5, 1234.5]),
    ],
)
def test_decimal_marks(read, delimiter, cells, values):
    rows = [("path", "label", "pose"), *(("a", "a", cell) for cell in cells)]
    assert read("\n".join(map(delimiter.join, rows))).poses == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("path,label", "lists no examples"),
        ("a.png,cup", "headings path and label; it begins 'a.png,cup'"),
        ("path,label,Label\na,b,c", "two columns"),
        ("path,label,left,top\na,b,1,2", "left, top do not make a box"),
        ("path,label,bbox\na,b,1 2 3 4", "bbox do not make a box"),
        ("path,label\na,Tea, green", "line 2: it has more cells"),
        ('path,label\na,"Tea\nb,cup', "line 2: a quotation mark"),
        (
            "path,label,pose\n\n,a,1\nb,b,x\nc,,1",
            r"line 3: the path .*\n.*line 4: 'x' .*\n.*line 5: the label",
        ),
        ("path;label;pose\na;a;1.234", "'1.234' is ambiguous"),
        ("path,label,pose\na,a,(22.5)", "not a number"),
        ("path,label,pose\na,a,1e999", "too large"),
        ("path,label,box\na,a,1 2 3", "four numbers"),
        ("path,label,box\na,a,9 9 3 3", "ends before it begins"),
        ("path,label,box\na,a,.1 .1 .5 .5", "in pixels"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_doubt_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=rf"(?s)set\.csv: .*{message}"):
        read(content)
