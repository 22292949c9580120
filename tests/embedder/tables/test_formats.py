import csv
import gzip
import io
import json
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedder import InputError

HEADER = ["id", "title", "group", "price"]
ROWS = [
    ["007", 'Café crème mug, 12" tall', "Kitchen", "4.5"],
    ["12345678901234567890123", "Größere Schüssel; weiß & grün", "Kitchen", "1299"],
    ["NA", "null", "Shoes", "20.25"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(edit=lambda book: None, **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(content)
    return content.getvalue()


def feed(opening, item, closing, extra=""):
    fields = ("".join(f"<g:{key}>{escape(value)}</g:{key}>" for key, value in record.items()) for record in RECORDS)
    items = "".join(f"<{item}>{text}{extra}</{item}>" for text in fields)
    return '<?xml version="1.0"?>' + opening.format('xmlns:g="http://base.google.com/ns/1.0"') + items + closing


def assert_is_the_catalog(catalog):
    assert [list(row.values()) for row in catalog.products.select(HEADER[:3]).to_pylist()] == [row[:3] for row in ROWS]
    assert next(iter(catalog.targets.values())).to_pylist() == [4.5, 1299, 20.25]


LINES = "\n".join(map(json.dumps, RECORDS))
SAVED = {
    "plain.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "pipes.txt": delimited(delimiter="|"),
    "tabs.tsv": delimited(delimiter="\t"),
    "unquoted.tsv": "\n".join(map("\t".join, [HEADER, *ROWS])),
    "quoted.CSV": delimited(quoting=csv.QUOTE_ALL),
    "old-mac.csv": delimited(lineterminator="\r"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "windows.csv": delimited().encode("cp1252"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "sep.csv": "sep=;\n" + delimited(delimiter=";"),
    "titled.csv": delimited([["Stock list, May"], ["Name", "Export 3"], [], HEADER, *ROWS]),
    "gaps.csv": delimited([[], HEADER, ROWS[0], [""] * 4, ["  "], ["---"] * 4, *ROWS[1:], []]),
    "trailing.csv": delimited([HEADER, *([*row, ""] for row in ROWS)]),
    "names.csv": delimited([[" SKU", "Product Name ", "CATEGORY", "Price"], *ROWS]),
    "entities.csv": delimited().replace("&", "&amp;amp;").replace("é", "&eacute;").replace("ö", "&#246;"),
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"count": 3, "products": RECORDS}),
    "lines.jsonl": LINES + "\n\n",
    "lines.json": LINES.encode("utf-8-sig"),
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "table.csv.gz": gzip.compress(delimited().encode()),
    "table.zip": zipped(**{"a/shop.csv": delimited(), "__MACOSX/._shop.csv": "x", "README.txt": "Hello"}),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "parts.zip": zipped(**{f"{n}.parquet": pd.DataFrame([record]).to_parquet() for n, record in enumerate(RECORDS)}),
    "book.xlsx": workbook(Notes=[["Read me"]], Stock=[["May"], [], HEADER, *([*r[:3], float(r[3])] for r in ROWS)]),
    "rss.xml": feed("<rss {}><channel><title>Shop</title>", "item", "</channel></rss>"),
    "atom.xml": feed('<feed xmlns="http://www.w3.org/2005/Atom" {}>', "entry", "</feed>", "<id>urn:x</id>"),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_catalog(read, name):
    assert_is_the_catalog(read(SAVED[name], name, regress="price"))


def test_columns_by_position_with_and_without_a_header(read):
    positions = {"id": 1, "title": 2, "group": 3, "regress": 4}
    assert_is_the_catalog(read(delimited(ROWS), **positions))
    assert_is_the_catalog(read(delimited(), **positions))
    assert_is_the_catalog(read(delimited([list("abcd"), *ROWS]), options={"header": True}, **positions))


def test_a_partitioned_parquet_folder(read, tmp_path):
    pd.DataFrame(RECORDS).to_parquet(tmp_path, partition_cols=["group"])
    (tmp_path / "_SUCCESS").touch()
    assert_is_the_catalog(read(tmp_path, regress="price"))


def test_several_files_make_one_catalog(read, tmp_path):
    (tmp_path / "a.csv").write_text(delimited([HEADER, *ROWS[:2]]), encoding="utf-8")
    (tmp_path / "b.json").write_text(json.dumps([{"ID": "NA", "Title": "null", "group": "Shoes", "price": 20.25}]))
    assert_is_the_catalog(read([tmp_path / "a.csv", tmp_path / "b.json"], regress="price"))


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        ("cp932", ["ワイヤレスイヤホン 黒", "男性用ランニングシューズ", "ステンレスの水筒"]),
        ("cp949", ["남성용 운동화 검정", "무선 이어폰 흰색", "스테인리스 물병"]),
        ("gb18030", ["男士运动鞋 黑色", "无线蓝牙耳机 白色", "不锈钢保温杯"]),
        ("cp1251", ["Кроссовки мужские чёрные", "Наушники беспроводные", "Чайник электрический"]),
    ],
)
def test_legacy_encodings(read, encoding, titles):
    content = "\n".join(["title", *titles]).encode(encoding)
    assert read(content).products["title"].to_pylist() == titles
    assert read(content, options={"encoding": encoding}).products["title"].to_pylist() == titles


def test_a_list_of_titles_keeps_its_commas_and_quotes(read):
    titles = ["Mug, red", "Pan, black", '"Joy" cup, tall', "Jug, 2 l"]
    assert read("\n".join(["title", *titles])).products["title"].to_pylist() == titles


def test_a_workbook_keeps_the_zeros_that_it_shows(read):
    def pad(book):
        book["Stock"]["A2"].number_format = "00000"

    content = workbook(pad, Stock=[["id", "title"], [42, "Mug"], [7.0, 1984], [4006381333931, "Pen"]])
    products = read(content, "book.xlsx").products
    assert products["id"].to_pylist() == ["00042", "7", "4006381333931"]
    assert products["title"][1].as_py() == "1984"


def test_nested_json(read):
    records = [{"id": 2**70, "title": ["Mug", "red"], "details": {"colour": "red"}}, {"id": 1, "title": "Cut \ud83d"}]
    catalog = read(json.dumps(records), "shop.json", classify="details.colour")
    assert catalog.products["id"].to_pylist() == [str(2**70), "1"]
    assert catalog.products["title"].to_pylist() == ["Mug, red", "Cut ?"]
    assert catalog.targets["classify/details.colour"].to_pylist() == ["red", None]


BROKEN = {
    "long.csv": ("id,title\n1,Mug\n\n2,Pan, black\n", r"long.csv, row 4, has 3 cells where the table has 2"),
    "short.csv": ("id,title,price\n1,Mug,3\n2,Pan\n", r"row 3, has 2 cells"),
    "quote.csv": ('id,title\n1,"Mug\n2,Pan\n', r"row 2, has a stray or unclosed quote"),
    "empty.csv": ("", "is empty"),
    "header.csv": ("id,title\n", "no rows"),
    "untitled.csv": ("a,b\n1,2\n", "no title column. Name one of 'a', 'b'"),
    "cut.jsonl": (LINES[:-9], "line 3, character"),
    "scalars.json": ("[1, 2]", "row 1, is not an object"),
    "cut.csv.gz": (SAVED["table.csv.gz"][:-20], "Cannot unpack"),
    "cut.parquet": (SAVED["table.parquet"][:-20], "not a readable Parquet file"),
    "cut.xlsx": (SAVED["book.xlsx"][:-200], "Cannot unpack"),
    "two.zip": (zipped(**{"a.csv": "x", "b.csv": "y"}), "holds 'a.csv', 'b.csv'"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(99), "Save it as plain .xlsx"),
    "amp.xml": ("<rss><item><title>a & b</title></item></rss>", "line 1"),
    "entity.xml": ('<!DOCTYPE r [<!ENTITY a "b">]><rss><item><title>&a;</title></item></rss>', "declares XML entities"),
    "deep.xml": ("<a>" * 100 + "</a>" * 100, "nested more than 64"),
    "deep.json": ('[{"title": "x", "a": ' + "[" * 70 + "]" * 70 + "}]", "nested more than 64"),
    "deeper.json": ("[" * 100_000, "nested more than 64"),
    "cell.csv": ("id,title\n1,Mug\n2," + "x" * 1_000_001, "row 3, has a cell of more than 1,000,000"),
    "cell.json": (json.dumps([{"title": "x" * 1_000_001}]), "row 1, column 'title', has a cell of more than"),
    "wide.csv": ("title" + ",x" * 2_000, "more than 2,000 columns"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_names_the_cause(read, name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_files_that_unpack_to_too_much_are_refused(read, monkeypatch):
    monkeypatch.setattr("embedder.tables.limits._ALWAYS_UNPACKED", 2**20)
    text = b"title\n" + b"mug\n" * 2**20
    repeated = pd.DataFrame({"title": ["x" * 50_000] * 200}).to_parquet()
    for name, content in {"a.gz": gzip.compress(text), "a.zip": zipped(a=text), "a.parquet": repeated}.items():
        with pytest.raises(InputError, match="unpacks to more than"):
            read(content, name)


CELLS = st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters="&"), min_size=1)


@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_titles_survive_any_dialect(read, titles, separator, line_end, encoding):
    rows = [["id", "title"], *([f"0{number}", title] for number, title in enumerate(titles))]
    content = delimited(rows, delimiter=separator, lineterminator=line_end).encode(encoding)
    assert [list(row.values()) for row in read(content).products.select(["id", "title"]).to_pylist()] == rows[1:]


@given(st.sampled_from(sorted(SAVED)), st.integers(0, 10**4), st.integers(0, 30), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, name, position, removed, inserted):
    content = SAVED[name].encode() if isinstance(SAVED[name], str) else SAVED[name]
    position %= len(content)
    try:
        products = read(content[:position] + inserted + content[position + removed :], name).products
    except InputError as error:
        assert name in str(error)
    else:
        assert products["title"].null_count == products["id"].null_count == 0


def test_true_numbers_beside_text_are_not_read_again(read):
    rows = [["title", "price"], ["a", 1.299], ["b", "12,50"], ["c", 12.5], ["d", "1.299"]]
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    for source, name in ((workbook(Stock=rows), "a.xlsx"), (frame.to_json(orient="records"), "a.json"), (frame, "")):
        assert read(source, name, regress="price").targets["regress/price"].to_pylist() == [1.299, 12.5, 12.5, 1299]


def test_units_that_a_workbook_shows_are_converted(read):
    def add_units(book):
        book["Stock"]["B2"].number_format, book["Stock"]["B3"].number_format = '0 "kg"', '0 "g"'

    content = workbook(add_units, Stock=[["title", "weight"], ["a", 5, None, "a note"], ["b", 500]])
    assert read(content, "a.xlsx", regress="weight").targets["regress/weight"].to_pylist() == [5000, 500]


@pytest.mark.parametrize(
    ("content", "columns", "titles"),
    [
        ('id\ttitle\n1\t"Big mug\n2\tPan\n3\tTV 32"\n', {}, ['"Big mug', "Pan", 'TV 32"']),
        ("1,Mug,,,\n2,Pan,a,b,c\n3,Hat,a,b,c\n", {"title": 2}, ["Mug", "Pan", "Hat"]),
        ("Mug\nName\nHat\n", {"title": 1}, ["Mug", "Name", "Hat"]),
        ("Mug, red\nPan, blue\n", {"title": 1}, ["Mug, red", "Pan, blue"]),
        ("Name,ACME\nDate,May\nid,title,a,b\n1,Mug,2,3\n2,Pan,2,3\n", {}, ["Mug", "Pan"]),
        ('{"title": "Mug", "variants": [{"title": "Small"}]}', {}, ["Mug"]),
        (pd.DataFrame({"name": [{"en": "Mug"}]}).to_parquet(), {"title": "name.en"}, ["Mug"]),
    ],
    ids=range(7),
)
def test_no_product_is_lost_to_a_look_alike(read, content, columns, titles):
    assert read(content, "shop.txt", **columns).products["title"].to_pylist() == titles
