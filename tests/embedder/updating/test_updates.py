import shutil
import subprocess
import sys

import pandas as pd
import pytest

import embedder
from embedder import InputError, UnknownProductError


@pytest.fixture
def shop(folder):
    return embedder.load(folder, device="cpu")


@pytest.fixture
def file(tmp_path):
    def write(content, name="change.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


def held(model, *show):
    """The model's catalog, by id."""
    return model.similar(text="mug", space="match", k=10**6, show=show).set_index("id").sort_index()


def test_an_update_leaves_the_main_files_and_the_space_ids_alone(shop, catalog):
    before = shop.info()
    assert shop.update(upsert=catalog[:3].assign(id=["a", "b", "00900"]), delete=["00001"]) == (2, 1, 1, 1201)
    after = shop.info()
    assert before["files"].items() <= after["files"].items()
    assert sum(file["size"] for role, file in after["files"].items() if role not in before["files"]) < 10_000
    assert after["spaces"] == before["spaces"]


def test_an_upsert_changes_only_the_columns_that_it_has(shop, catalog, file, caplog):
    assert shop.update(upsert=file('ID;Price;Stock\n00001;"1.299,50 €";3\n00002;;0\nnope;1,5;1\n')) == (0, 2, 0, 1200)
    assert "adds 1 column to the catalog: 'Stock'" in caplog.text
    assert "no whole title and an id that the model lacks (row 4: 'nope')" in caplog.text
    now = held(shop, "price", "colour", "stock")
    assert now["price"][:3].fillna(-1).tolist() == [1299.5, -1, catalog["price"][2]]
    assert now[["title", "colour"]].equals(catalog.set_index("id")[["title", "colour"]])
    assert shop.similar(text="mug", where=["stock>0"])["id"].tolist() == ["00001"]


def test_files_with_different_columns_leave_each_others_alone(shop, catalog, file):
    files = [file("id,price\n00001,1\n", "a.csv"), file("id,title,colour\n00002,,teal\n00003,mug,\n", "b.csv")]
    assert shop.update(upsert=files, delete=file("", "none.txt")) == (0, 3, 0, 1200)
    now = held(shop, "price", "colour")[:3]
    assert now["price"].tolist() == [1, *catalog["price"][1:3]]
    assert now["colour"].fillna("").tolist() == [catalog["colour"][0], "teal", ""]
    with pytest.raises(InputError, match="Run one update for each file"):
        shop.update(upsert=[files[0], file("id,colour\n00001,red\n")])


def test_a_variant_row_with_no_title_clears_nothing(shop, catalog, file):
    assert shop.update(upsert=file("id,title,colour,price\n00001,,,\n")) == (0, 0, 0, 1200)
    variant = catalog.assign(
        title=catalog["title"].mask(catalog.index == 0), price=catalog["price"].mask(catalog.index == 0, 1)
    )
    assert shop.update(sync=variant) == (0, 0, 0, 1200)


def test_a_sync_finds_each_files_columns_as_training_does(shop, catalog):
    other = catalog[900:].rename(columns={"id": "sku", "title": "name", "group": "category"}).drop(columns="price")
    assert shop.update(sync=[catalog[:900], other]) == (0, 0, 0, 1200)
    with pytest.raises(InputError, match="lacks the model's column 'id'"):
        shop.update(sync=[catalog[:900], other.rename(columns={"sku": "code"})])


def test_a_file_with_no_header_must_be_like_the_catalog(quick, catalog, tmp_path, file):
    rows = catalog[:20][["id", "title", "price"]].to_csv(header=False, index=False)
    model = quick(file(rows), tmp_path / "m", id=1, title=2)
    with pytest.raises(InputError, match="has no header"):
        model.update(upsert=file("00003,9.99\n"))
    assert model.update(upsert=file("00003,mug,9.99\n"), delete=file("00004\n", "gone.txt")) == (0, 1, 1, 19)


def test_values_keep_their_meaning_across_formats(quick, catalog, tmp_path, file):
    typed = catalog[:20].assign(id=range(20), price="1,10", added=pd.Timestamp("2026-01-04"), tags=[["a, b"]] * 20)
    model = quick(typed, tmp_path / "m", decimal=",")
    assert model.update(sync=file(typed.to_csv(index=False))) == (0, 0, 0, 20)
    model.update(upsert=pd.DataFrame({"id": ["A7"], "title": "mug", "price": 1.125, "size": None}))
    assert model.similar(text="mug", where=["price>1.12", "price<2"])["id"].tolist() == ["A7"]
    model.update(delete=["A7"])
    assert len(model.similar(text="mug", space="match", k=99, where=["size=", "added=2026-01-04"])) == 20
    assert model.update(delete=7).deleted == 1


def test_a_field_that_a_json_record_leaves_out_is_kept(shop, catalog, file):
    shop.update(upsert=file('{"id": "00001", "price": 2}\n{"id": "00002", "colour": null}\n', "change.jsonl"))
    now = held(shop, "price", "colour")[:2]
    assert now["price"].tolist() == [2, catalog["price"][1]]
    assert now["colour"].fillna("").tolist() == [catalog["colour"][0], ""]


def test_a_new_title_moves_the_product(shop):
    shop.update(upsert=pd.DataFrame({"id": ["00001"], "title": "zzyzx ceramic coffee mug", "group": None}))
    hit = shop.similar(text="zzyzx ceramic coffee mug", k=1).iloc[0]
    assert (hit["id"], hit["group"], round(hit["score"], 4)) == ("00001", "Kitchen", 1)
    assert "00001" in set(shop.similar(text="mug", where="group=kitchen", k=999)["id"])


def test_a_price_change_needs_no_torch(folder, file):
    script = (
        "import sys, embedder; embedder.load(sys.argv[1]).update(upsert=sys.argv[2]); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, folder, file("id,price\n00001,2\n")]).returncode == 0


def test_a_deleted_product_stays_gone_until_it_is_listed_again(shop, catalog):
    shop.update(upsert=catalog[:1].assign(price=1))
    shop.update(delete=["00001", "00002"])
    shop.update(upsert=catalog[:2][["id", "price"]])
    for _ in range(2):
        assert held(shop).index[0] == "00003"
        with pytest.raises(UnknownProductError):
            shop.similar(id="00001")
        shop.update(compact=True)
    assert shop.update(sync=catalog) == (2, 0, 0, 1200)


@pytest.mark.parametrize("content", ["00001\n00002\n", "id\n00001\n\n 00002", "title,id\nx,00001\ny,00002\n"])
def test_a_list_of_deletions_needs_no_header(shop, file, content):
    assert shop.update(delete=file(content)).deleted == 2


@pytest.mark.parametrize("save", ["to_csv", "to_parquet", "to_excel"])
def test_syncing_the_same_catalog_writes_nothing(shop, catalog, tmp_path, save):
    getattr(catalog[::-1], save)(path := tmp_path / f"tonight.{save[3:].replace('excel', 'xlsx')}", index=False)
    revision = shop.revision
    assert shop.update(sync=path) == (0, 0, 0, 1200)
    assert shop.revision == revision


def test_columns_keep_their_types_and_widen_where_they_must(quick, catalog, tmp_path, file):
    typed = catalog[:20].assign(stock=5, sale=False, tags=[["new"]] * 20, ean=10**17)
    model = quick(typed, tmp_path / "m")
    model.update(upsert=file('id,stock,sale,tags,ean\n00001,7,yes,"new, gift",100000000000000001\n'))
    model.update(upsert=file("id,stock\n00002,2.5\n"))
    for _ in range(2):
        now = held(model, "stock", "sale", "ean")[:3]
        assert [now[name].tolist() for name in ("stock", "sale")] == [[7, 2.5, 5], [True, False, False]]
        assert now["ean"].tolist() == [10**17 + 1, 10**17, 10**17]
        assert model.similar(text="mug", where="tags=gift")["id"].tolist() == ["00001"]
        model.update(compact=True)


def test_one_of_several_title_columns_can_change(quick, catalog, tmp_path, file):
    model = quick(catalog[:20], tmp_path / "m", title=["kind", "colour"], id=["group", "id"])
    model.update(upsert=file("group,id,colour\nShoes,00001,teal\n"))
    assert held(model)["title"]["Shoes|00001"] == "running shoes teal"
    assert model.update(upsert=file("group,id,colour\nShoes,00001,\nShoes,new,red\n")) == (0, 0, 0, 20)
    assert model.update(delete=["Shoes|00002"]).deleted == 1
    assert model.update(delete=file("Shoes|00001\nShoes|00003\n")).deleted == 2


def test_row_numbers_are_never_taken_for_an_upserts_ids(quick, catalog, tmp_path):
    model = quick(catalog[:20].drop(columns="id"), tmp_path / "m")
    with pytest.raises(InputError, match="ids are row numbers"):
        model.update(upsert=catalog[30:32].drop(columns="id"))
    assert model.update(upsert=pd.DataFrame({"id": [3], "price": 1.0})) == (0, 1, 0, 20)
    with pytest.raises(InputError, match="lacks column 'price'"):
        model.update(sync=catalog[1:20].drop(columns=["id", "price"]))
    assert model.update(sync=catalog[:22].drop(columns="id")) == (2, 1, 0, 22)


def test_a_language_is_part_of_the_key(markets_folder, tmp_path, file):
    model = embedder.load(shutil.copytree(markets_folder, tmp_path / "m"))
    assert model.update(upsert=file("id,price\n00001,1\n")).changed == 3
    assert model.update(upsert=file("id,language,title\n00001,FR,tasse\n00002,fr,poêle\n")).changed == 2
    assert model.update(delete=file("id,locale\n00001,no\n00002,\n00003,de\n")).deleted == 4
    assert set(model.similar(text="x", space="match", where="id=00001")["language"]) == {"en", "fr"}
    with pytest.raises(InputError, match="needs its language"):
        model.update(upsert=file("id,title\n00001,mug\n"))
    with pytest.raises(InputError, match="no language 'de'"):
        model.update(upsert=file("id,language,title\n00001,de,Tasse\n"))


def test_an_update_builds_on_another_writers(folder, catalog):
    first, second = embedder.load(folder), embedder.load(folder)
    first.update(delete=["00001"])
    assert second.update(delete=["00002"]).products == 1198
    assert (len(held(first)), first.refresh(), len(held(first)), first.refresh()) == (1199, True, 1198, False)


def test_compaction_comes_by_itself_and_keeps_every_index(shop, catalog, folder):
    shop.similar(id="01000", space="match")
    for start in (0, 150, 300):
        shop.update(delete=catalog[start : start + 150])
    assert shop.info()["deleted"] == 150
    assert "match" in shop.info()["indexes"]
    shop.update(delete=["01000"])
    assert len(list(folder.glob("indexes/match*"))) == 1


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ({"upsert": "id,price\n00001,2\n00002,call us\n"}, "row 3, column 'price': the catalog holds numbers"),
        ({"upsert": "sku,price\n00001,2\n"}, "lacks the model's column 'id'"),
        ({"upsert": "id,title\n,mug\n"}, "has no id"),
        ({"upsert": "id,title\na,mug\na,pan\n"}, "Give each product its own id"),
        ({"upsert": "id,price\n00001,2\n", "delete": "00001\n"}, "both upserted and deleted"),
        ({"delete": "colour\nred\n"}, "lacks the model's column 'id'"),
        ({"sync": "id,title\n1,mug\n"}, "lacks 1,200 of the model's 1,200 products"),
        ({"sync": "id,title\n"}, "--allow-mass-delete"),
        ({"sync": "id,title\n1,mug\n", "delete": "00001\n"}, "without --upsert and --delete"),
    ],
)
def test_a_bad_update_changes_nothing(shop, folder, file, orders, message):
    with pytest.raises(InputError, match=message):
        shop.update(**{kind: file(content, f"{kind}.csv") for kind, content in orders.items()})
    assert embedder.load(folder).revision == shop.revision
    assert shop.info()["updated"] is None


def test_the_last_product_cannot_be_deleted(shop, catalog):
    with pytest.raises(InputError, match="every product"):
        shop.update(delete=catalog)
    assert shop.update(sync=catalog[:1].assign(id="only"), allow_mass_delete=True) == (1, 0, 1200, 1)
    assert shop.similar(id="only").empty
