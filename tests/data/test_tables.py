import csv
import json
from itertools import product

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_data import put, shades, spelled

from labelmend.data.read import read_dataset
from labelmend.errors import InputError, UnreadableImage
from labelmend.spreadsheet import write_csv

CLEAN = "path,label\nimg/a.png,cat\nimg/b.png,dog\nimg/c.png,cat\n"


@pytest.fixture
def read(tmp_path):
    put(tmp_path, "img/a.png", "img/b.png", "img/c.png")

    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(tmp_path / name, **options)

    return read


def with_column(name, *cells):
    lines = zip(CLEAN.splitlines(), [name, *cells], strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", other) for other in (";", "\t", "|", ", ", " , ")),
        *(CLEAN.replace("\n", other) for other in ("\r\n", "\r", "\n\n", "\n,\n", "\n \n", ",,\n")),
        "\ufeff" + CLEAN,
        "\ufeffsep=;\n" + CLEAN.replace(",", ";"),
        "Labels, checked in May\n\n" + CLEAN,
        "Label,\n,\n" + CLEAN,
        CLEAN.replace("path,label", " File Path , LABEL "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace(".png", ""),
        CLEAN.replace("img/", ""),
        CLEAN.replace("img/", "").replace(".png", ""),
        CLEAN.replace("a.png", "a"),
        CLEAN.replace("img/", "./img/"),
        CLEAN.replace("img/c", "path,label\nimg/c"),
        CLEAN.replace("c.png,cat", "c.png,cat "),
        CLEAN.rstrip(),
        "|path|label|\n|---|:---|\n|img/a.png|cat|\n|img/b.png|dog|\n|img/c.png|cat|\n",
        *(CLEAN.replace("path", name) for name in ("file", "filename", "image", "id")),
        *(CLEAN.replace("img/", f"{start}img/") for start in ("data/", "/gone/x/", "Z:\\x\\")),
        CLEAN.replace("a.png", "a.PNG"),
        CLEAN.replace("img/", "Img/"),
        with_column("note", '"two\nlines"', '5" wide', ""),
        with_column("id", 7, 8, 9),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, text):
    dataset = read(text)
    assert spelled(dataset) == ["cat", "dog", "cat"]
    assert shades(dataset.images) == [0, 1, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("path,label\n", "has no rows"),
        (CLEAN.encode("utf-16-le"), "Line 1 .* UTF-8"),
        (CLEAN.replace("dog", "Bär").encode("cp1252"), "Line 3 .* UTF-8"),
        (with_column("note", '"blurry', "", '"dark'), "quote in line 2 is not closed"),
        ("path,x,y\nimg/a.png,1,2\nimg/b.png,3,4\n", "No label column"),
        (with_column("subset", "indoor", "indoor", "outdoor"), "with --split-column="),
        ("".join(f"pixel{n}," for n in range(20_000)) + CLEAN, "20,000 columns"),
        (CLEAN.split("\n", 1)[1], "add a header"),
        (CLEAN.replace("label", "animal"), "--label-column"),
        (with_column("label", "a", "b", "c"), "could each be"),
        ("Title\n" + CLEAN.replace("dog", "dog,cat"), "line 4"),
        (CLEAN.replace("dog", '"dog'), "not a valid table"),
        (CLEAN.replace("dog", "cat"), "only one class"),
        (CLEAN + "img\\a.png,dog\n", "different labels in rows 2, 5"),
        (CLEAN.replace("c.png,cat", "c.png,cat;dog"), "several labels in row 4"),
        (CLEAN.replace("c.png,cat", 'c.png,"cat, dog"'), "several labels in row 4"),
        (CLEAN.replace("dog", "d" * 5000), "4,096 characters in row 3"),
        (with_column("trusted", "yes", "maybe", ""), "'maybe' in row 3"),
        (with_column("split", "train", "test", "later"), "'later' in row 4"),
        (with_column("split", "train", "", "test"), "empty in row 3"),
        (CLEAN.replace("img/", "gone/"), "missing, such as '.*gone.*a.png'"),
        (CLEAN + "Total,3\n", "Row 5, 'Total'"),
        (CLEAN.replace("dog", "#N/A"), "error #N/A in row 3"),
        ("," * 20_000 + CLEAN, "20,000 columns"),
    ],
    ids=range(25),
)
def test_a_bad_table_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_every_mix_of_habits_gives_the_clean_result(read, encoding, ending):
    labels = ["猫", "007", "NA"]
    for delimiter, title, header, path in product(
        ",;\t",
        ["", "Checked in May\n\n"],
        ["path,label", " File Name , CLASS"],
        ["img/{}.png", "img\\{}"],
    ):
        rows = [f"{path.format(name)},{label}" for name, label in zip("abc", labels, strict=True)]
        text = title + "\n".join([header, *rows, ",", ""]).replace(",", delimiter)
        dataset = read(text.replace("\n", ending).encode(encoding))
        assert (spelled(dataset), shades(dataset.images)) == (labels, [0, 1, 2])


def test_a_missing_image_never_takes_another_rows(read, tmp_path):
    if (tmp_path / "img/A.png").exists():
        pytest.skip("this file system ignores case")
    put(tmp_path, "img/deep/d.png")
    images = read(CLEAN + "img/A.png,dog\nd.png,dog\n").images
    for row in (3, 4):
        with pytest.raises(UnreadableImage, match="missing"):
            images.open(row)


def test_paths_from_the_home_folder_and_where_they_were_found(read, tmp_path, monkeypatch, caplog):
    put(tmp_path, "home/c.png", "home/b.png", "home/a.png")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    with caplog.at_level("INFO"):
        assert shades(read(CLEAN.replace("img/", "~/")).images) == [2, 1, 0]
    assert "Found '~/a.png' as" in caplog.text


def test_a_lone_label_column_keeps_its_empty_cells(read):
    assert spelled(read('label\na\n""\n\nb\n\n', need_images=False)) == ["a", None, None, "b"]


@pytest.mark.parametrize("notation", ["{:.3f}", "{:.0E}", "{:.18e}", " {:.1f}"])
def test_whole_numbers_in_any_notation(read, notation):
    rows = "".join(f"{row},{notation.format(n)}\n" for row, n in enumerate([0, 5, -1, 90]))
    assert spelled(read(f"id,label\n{rows}", need_images=False)) == [0, 5, None, 90]


@pytest.mark.parametrize("labels", [["1E5", "7"], ["1.10", "1.1", "2.0"], ["1.23457E+11", "7"]])
def test_codes_that_look_like_numbers_stay_text(read, labels):
    assert spelled(read("\n".join(["label", *labels]), need_images=False)) == labels


def test_words_for_trust_splits_and_groups(read):
    for cells in (["yes", "", "TRUE"], ["1", "0", "x"], [" Y", "No", "1.0"]):
        assert read(with_column("Verified", *cells)).trusted.tolist() == [True, False, True]
    assert set(read(with_column("Split", "Valid", "validation", "dev")).splits) == {"val"}
    assert read(with_column("set", "", "Test", "")).splits.tolist() == ["train", "test", "train"]
    assert read(with_column("is_valid", "False", "True", "0")).splits[1] == "val"
    assert read(with_column("Patient ID", "007", "NA", "7")).groups.tolist() == ["007", None, "7"]
    assert read(with_column("group", "a", "a", "b"), group_column="").groups is None


def test_named_columns_win(read):
    dataset = read(with_column("Second opinion", "x", "x", "y"), label_column="second opinion")
    assert spelled(dataset) == ["x", "x", "y"]
    with pytest.raises(InputError, match="'third' matches 0"):
        read(CLEAN, label_column="third")


def test_a_missing_file_keeps_its_row(read):
    dataset = read(CLEAN.replace("b.png", "gone.png"))
    assert dataset.images.open(2).getpixel((0, 0)) == (2, 2, 2)
    with pytest.raises(UnreadableImage, match="missing"):
        dataset.images.open(1)


def test_an_id_that_fits_two_files_is_refused(read, tmp_path):
    put(tmp_path, "masks/a.png")
    bare = CLEAN.replace("img/", "").replace(".png", "")
    with pytest.raises(InputError, match="'a' could be any of"):
        read(bare)
    put(tmp_path, "export/img/c.png")
    assert shades(read(CLEAN.replace(".png", "")).images) == [0, 1, 2]
    assert read(bare, images=tmp_path / "img").ids.tolist() == ["a", "b", "c"]


def test_without_images_a_table_needs_only_labels(read):
    dataset = read("label\n5\n90\n1\n", need_images=False)
    assert (dataset.ids.tolist(), dataset.classes, dataset.images) == ([0, 1, 2], (1, 5, 90), None)


@pytest.mark.parametrize("header", ["label", "2024", "1e3", "True", "inf"])
def test_digits_stay_text_under_any_header_and_far_down(read, header):
    rows = "".join(
        f"{row},{['007', '7'][row % 2]}\n" for row in range(3 if header != "label" else 300_000)
    )
    assert read(f"id,{header}\n{rows}", label_column=header, need_images=False).classes == (
        "007",
        "7",
    )


def test_whole_numbers_that_pandas_saved_with_a_point(read, tmp_path):
    put(tmp_path, "1.png", "2.png", "3.png")
    dataset = read("id,label,group\n3.0,5.0,12.0\n2.0,,12\n1.0,90,\n")
    assert (spelled(dataset), shades(dataset.images)) == ([5, None, 90], [2, 1, 0])
    assert dataset.groups.tolist() == ["12", "12", None]


def test_json_lines_keep_their_text(read):
    labels = ["007", "2024-01-01", None]
    lines = [
        json.dumps({"file": f"img/{n}.png", "label": v}) for n, v in zip("abc", labels, strict=True)
    ]
    assert spelled(read("\n\n".join(lines), "t.jsonl")) == labels
    with pytest.raises(InputError, match="Line 2"):
        read(lines[0] + "\n{oops", "t.jsonl")


def test_a_workbook_with_notes_and_a_title(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Labels")
    for row in [["Title"], [], ["File", "Class"], ["a", "NA"], ["b", 7], [], ["c", "007"]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert spelled(read_dataset(tmp_path / "t.xlsx")) == ["NA", "7", "007"]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="both hold labels"):
        read_dataset(tmp_path / "t.xlsx")


awkward = st.sampled_from(
    ["NA", "None", "null", "007", "7", "猫", "a/b", "=1+1", "'=a", "-2", "@a"]
)
letters = st.text("ab\"'\n\t -=+é猫😀", min_size=1, max_size=6).map(lambda text: f"{text.strip()}z")
label_lists = st.lists(awkward | letters, max_size=8).map(lambda labels: ["cat", "dog", *labels])


@given(label_lists, st.sampled_from(["guarded.csv", "t.parquet", "t.jsonl"]))
def test_any_labels_are_read_back_exactly(tmp_path_factory, labels, name):
    path = tmp_path_factory.mktemp("table") / name
    table = pd.DataFrame({"id": [f"={row}" for row in range(len(labels))], "label": labels})
    if name == "t.jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        (write_csv if name == "guarded.csv" else pd.DataFrame.to_parquet)(table, path)
    dataset = read_dataset(path, need_images=False)
    assert spelled(dataset) == labels
    assert dataset.ids.tolist() == table["id"].tolist()


@given(
    label_lists.map(lambda labels: [label.lstrip("' \n\t") for label in labels]),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.lists(st.sampled_from([[], ["My labels"], ["", ""], ["Made by", "me"]]), max_size=3),
)
def test_any_dialect_gives_the_same_labels(
    tmp_path_factory, labels, delimiter, ending, quoting, encoding, titles
):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
        writer.writerows([*titles, ["id", "label"], *enumerate(labels)])
    assert spelled(read_dataset(path, need_images=False)) == labels


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx", ".npz", ".tar"])
@given(content=st.binary(max_size=60) | st.text('id,label\n"{}:[];0', max_size=40).map(str.encode))
def test_a_file_of_noise_is_refused_and_never_crashes(tmp_path_factory, suffix, content):
    path = tmp_path_factory.mktemp("noise") / f"t{suffix}"
    path.write_bytes(content)
    with pytest.raises(InputError) as refusal:
        read_dataset(path)
    assert "\n" not in str(refusal.value)
