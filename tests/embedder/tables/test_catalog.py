import csv
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from embedder import InputError
from embedder.tables.writer import write_table


def test_shopify_variant_and_image_rows_are_not_products(read, notes):
    content = "Handle,Title,Type,Variant SKU,Variant Price\nmug,Mug,Cups,M1,4\nmug,,,M2,5\nmug,,,,\npan,Pan,Pots,P1,9\n"
    catalog = read(content, regress="variant price")
    assert catalog.products.select(["id", "group"]).to_pydict() == {"id": ["mug", "pan"], "group": ["Cups", "Pots"]}
    assert catalog.targets["regress/Variant Price"].to_pylist() == [4, 9]
    assert "skipped 2 rows with no title and another row's id" in notes.text


def test_skipped_rows_are_counted_with_examples(read, notes):
    catalog = read("id,title,group\n1,Mug,Cups\n2, ,Cups\n1,MUG,Gifts\n1,Mug,Cups\n3,Pan,Pots\n")
    assert catalog.products["group"].to_pylist() == ["Cups", "Pots"]
    assert catalog.originals["id"].to_pylist() == ["1", "3"]
    assert "skipped 1 row with no title (row 3: '2')" in notes.text
    assert "under a second group; the first listing is kept (row 4: '1')" in notes.text
    assert "under the same id; the first listing is kept (row 5: '1')" in notes.text


def test_several_columns_make_one_id_and_one_text(read):
    products = read("shop,no,brand,name\na,1,Acme,Mug\nb,1,,Pan\n", id=["shop", "no"], title=["brand", "name"]).products
    assert products.select(["id", "title"]).to_pydict() == {"id": ["a|1", "b|1"], "title": ["Acme Mug", "Pan"]}


def test_without_an_id_column_rows_are_numbered(read):
    assert read("title\nMug\n\nPan\n").products["id"].to_pylist() == ["1", "2"]
    assert read("id,title\n7,Mug\n7,Pan\n", id="").products["id"].to_pylist() == ["1", "2"]


def test_ids_from_a_dataframe_gain_nothing(read):
    frame = pd.DataFrame({"id": [1.0, 123456789012.0], "title": ["Mug", 1984], "group": pd.Categorical(["a", "b"])})
    for source in (frame, frame.set_index("id")):
        assert read(source).products["id"].to_pylist() == ["1", "123456789012"]


def test_labels_that_differ_in_case_or_spacing_are_one(read):
    catalog = read("title,group,colour\na,Home Decor,Red\nb,home  decor , RED\nc,Home Decor,Red\n", classify="colour")
    assert catalog.products["group"].to_pylist() == ["Home Decor"] * 3
    assert catalog.targets["classify/colour"].to_pylist() == ["Red"] * 3


def test_a_task_column_is_not_also_taken_for_the_group(read):
    assert read("title,category\na,x\nb,y\n", classify="category").columns.group == ()


@pytest.mark.parametrize(
    ("source", "columns", "message"),
    [
        ("id,title\n1,Mug\n1,Pan\n", {}, r"row 3, column 'id': id '1' has the title 'Pan', but .*row 2 gives it 'Mug'"),
        ("id,title\n1,Mug\n,Pan\n", {}, r"row 3, column 'id': this product has no id"),
        ("id,title\n4.00638E+12,Mug\n", {}, "last digits are lost"),
        (pd.DataFrame({"id": [1e18], "title": ["Mug"]}), {}, "last digits are lost"),
        ("title,colour\nMug,red\n", {"classify": "color"}, "no column 'color'. Did you mean 'colour'"),
        ("Title,TITLE\nMug,Pan\n", {}, "Either could be"),
        (pd.DataFrame({"title": "Mug", "n": range(10_001)}), {"classify": "n"}, "10,001 different values"),
    ],
    ids=range(7),
)
def test_a_bad_catalog_names_the_cause(read, source, columns, message):
    with pytest.raises(InputError, match=message):
        read(source, **columns)


def test_suitable_task_columns_are_named(read, catalog, notes):
    read(catalog.assign(ean=range(4006381333931, 4006381333931 + len(catalog)), shop="ours"))
    assert notes.messages[-1].endswith("would suit as tasks: --classify kind --classify colour --regress price")


def test_many_ids_with_one_text_are_warned_of(read, catalog, notes):
    read(catalog)
    assert "share their text" not in notes.text
    read(catalog.assign(title=catalog["kind"]))
    assert "1,200 of 1,200 products share their text" in notes.text


def test_text_stays_text_in_a_csv(tmp_path):
    titles = ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "Mug = good"]
    write_table(tmp_path / "a.csv", [pa.table({"=title": titles, "score": [-0.5] * 6})])
    header, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header == ["'=title", "score"]
    assert rows == [[title, "-0.5"] for title in ["'=1+1", "'+1", "'-x", "'@SUM(A1)", "'=1", "Mug = good"]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def failing():
        yield pa.table({"id": ["1"]})
        raise KeyboardInterrupt

    (tmp_path / "a.parquet").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / "a.parquet", failing())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "content",
    [
        'ID,Type,SKU,Name,Categories\n1,simple,a,Mug,Cups\n2,"simple, virtual",,Pan,Pots\n',
        "Title,URL handle,Product category,Type,SKU\nMug,1,Cups,,a\nPan,2,Pots,,\n",
        'id,title,group\n="1",Mug,Cups\nid,title,group\n="2",Pan,Pots\n\x1a',
        "id,title,group\n1.0,Mug,Cups\n2.0,Pan,Pots\n",
        pd.DataFrame({"id": [Decimal("1.00"), Decimal("2.00")], "title": ["Mug", "Pan"], "group": ["Cups", "Pots"]}),
        pd.DataFrame(
            {"title": ["Mug", "Pan"], "group": ["Cups", "Pots"]}, pd.RangeIndex(1, 3, name="sku")
        ).to_parquet(),
        [
            pd.DataFrame([{"id": 1, "title": "Mug", "group": "Cups"}]),
            pd.DataFrame([{"sku": "2", "name": "Pan", "category": "Pots"}]),
        ],
    ],
    ids=["woocommerce", "shopify", "joined", "pandas", "decimals", "range index", "two tables"],
)
def test_other_programs_habits(read, content):
    catalog = read(content)
    assert catalog.columns.id
    assert catalog.products.drop_columns("language").to_pydict() == {
        "id": ["1", "2"],
        "title": ["Mug", "Pan"],
        "group": ["Cups", "Pots"],
    }


def test_a_second_file_must_have_the_task_columns(read):
    with pytest.raises(InputError, match="no column 'price'"):
        read(
            [pd.DataFrame({"title": ["Mug"], "price": 3}), pd.DataFrame({"title": ["Pan"], "cost": 4})], regress="price"
        )


def test_any_column_of_a_dataframe_is_kept(quick, catalog, tmp_path):
    frame = catalog[:40].assign(
        band=pd.cut(catalog["price"][:40], [0, 1000]),
        extra=[{}] * 40,
        day=pd.Timestamp("2020-01-02"),
        wait=pd.Timedelta("1D"),
    )
    hit = quick(frame, tmp_path).similar(id="00001", show=["band", "extra", "day"]).iloc[0]
    assert (hit["band"], hit["extra"], hit["day"][:10]) == ("(0, 1000]", "{}", "2020-01-02")
