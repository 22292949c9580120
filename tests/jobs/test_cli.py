import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from jobs.cli import main


@pytest.fixture
def shelfvec(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SHELFVEC_TOKEN", raising=False)

    def run(*words, status=0):
        code = main([str(word) for word in words])
        captured = capsys.readouterr()
        assert code == status, captured.err
        return captured

    return run


def test_the_main_job(shelfvec, catalog, quick_overrides):
    catalog[:200].rename(columns={"title": "Our wording"}).to_csv("shop.csv", index=False)
    trained = shelfvec(
        "train", "shop.csv", "--out", "m", "--title", "our wording", "--regress", "price", *quick_overrides
    )
    assert "Read 200 products" in trained.err
    assert "price r2" in trained.out

    hits = json.loads(shelfvec("similar", "m", "--text", "men's café ${x} 1e5", "-k", 3, "--json").out)
    assert [(hit["query"], hit["rank"]) for hit in hits] == [("men's café ${x} 1e5", rank) for rank in (1, 2, 3)]
    assert "colour" in shelfvec("similar", "m", "--id", "00007", "--show", "colour").out
    shelfvec("similar", "m", "--queries", "shop.csv", "-k", 2, "--out", "near.csv")
    assert len(pd.read_csv("near.csv")) == 400

    assert shelfvec("embed", "m", "shop.csv", "--out", "v.parquet", "device=cpu").out == ""
    info = json.loads(shelfvec("info", "m", "--json", "--verify").out)
    assert set(pd.read_parquet("v.parquet")["space_id"]) == set(info["spaces"]["global"]["ids"])


def test_a_day_in_the_shop(shelfvec, catalog, folder):
    Path("new.csv").write_text("id,title,price\nN1,Acme WD-40 spray 250ml,3.5\n00001,,0.5\n")
    Path("gone.txt").write_text("00002\n00003\n")
    done = shelfvec("update", folder, "--upsert", "new.csv", "--delete", "gone.txt").out
    assert done == "Added 1, changed 1 and deleted 2. The model has 1,199 products.\n"
    cheap = shelfvec("similar", folder, "--text", "wd40 250 ml", "--space", "match", "--where", "price<=3.5", "--json")
    assert [hit["id"] for hit in json.loads(cheap.out)] == ["N1", "00001"]
    assert "exact index, recall@10 1.000" in shelfvec("info", folder, "--verify").out
    catalog[:100].to_csv("tonight.csv", index=False)
    assert "--allow-mass-delete" in shelfvec("update", folder, "--sync", "tonight.csv", status=2).err
    assert "has 100 products" in shelfvec("update", folder, "--sync", "tonight.csv", "--allow-mass-delete").out


def test_a_sweep_trains_each_setting_and_compares_them(shelfvec, catalog, quick_overrides):
    catalog[:300].to_csv("shop.csv", index=False)
    words = [
        "train",
        "shop.csv",
        "--out",
        "s",
        "--regress",
        "price",
        "seed=0,1",
        "recipe=default,no_bilstm",
        *quick_overrides,
    ]
    assert "--multirun" in shelfvec(*words, status=2).err
    header, *rows = shelfvec(*words, "--multirun").out.splitlines()
    assert "price r2" in header
    assert [row.split()[:3] for row in rows[1:3]] == [
        ["1", "seed=0", "recipe=no_bilstm"],
        ["2", "seed=1", "recipe=default"],
    ]
    settings = json.loads(shelfvec("info", "s/3", "--json").out)["settings"]
    assert (len(rows), settings["seed"], settings["recipe"]["encoder"]["lstm"]) == (4, 1, False)


def test_the_demo_says_that_its_catalog_is_generated(shelfvec, quick_overrides):
    shown = shelfvec("demo", *quick_overrides).out
    assert "generated catalog" in shown
    assert "(red)" in shown
    assert "shelfvec-demo/report.html" in shown
    assert len(pd.read_parquet("shelfvec-demo/vectors")) == 6000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train missing.csv --out m", "Cannot read missing.csv"),
        ("train shop.csv", "required: --out"),
        ("train shop.csv --out m --regress prise", "Did you mean 'price'"),
        ("train shop.csv --out m sede=1", "no setting 'sede'"),
        ("train shop.csv --out m device=cuda:99", "no device"),
        ("train shop.csv --out m --encoding utf-9", "not an encoding"),
        ("similar m --text mug", "m does not exist"),
        ("similar MODEL --text red mug", "Unexpected mug"),
        ("similar MODEL --queries shop.csv --out shop.csv", "which this command reads"),
        ("embed MODEL shop.csv --out v.csv", "ends in .parquet"),
        ("similar MODEL --text mug --where price", "needs a column, an operator and a value"),
        ("train shop.csv --out m --pair-by price", "has only one"),
        ("update MODEL", "Say what to change"),
        ("update MODEL --upsert shop.csv", "lacks the model's column 'id'"),
        ("serve MODEL --host 0.0.0.0", "needs a token"),
        ("train shop.csv --out m runner=ray runner.address=http://head:8265", "use `shelfvec submit`"),
        ("train shop.csv --out m --multirun seed=0,-1", "not allowed"),
        ("export MODEL --out .", "did not write"),
        ("demo --out .", "holds other files"),
    ],
)
def test_a_mistake_gives_one_message_and_changes_nothing(shelfvec, model_folder, tmp_path, words, message):
    (tmp_path / "shop.csv").write_text("title,price\nMug,3\n")
    result = shelfvec(*(model_folder if word == "MODEL" else word for word in words.split()), status=2)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert message in result.err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("shop.csv", "title,price\nMug,3\n")]


def test_text_stays_text_in_the_terminal(shelfvec, quick_overrides):
    frame = pd.DataFrame(
        {"id": ["1", "\x1b[2J"], "title": ["Mug", "[bold]Pan[/red] :smile: \x9b1m"], "group": "\x1b]0;x"}
    )
    frame.to_parquet("shop.parquet")
    outputs = [shelfvec("train", "shop.parquet", "--out", "m", *quick_overrides)]
    outputs += [shelfvec("similar", "m", "--id", "1", *more) for more in ([], ["--json"])]
    assert not {"\x1b", "\x9b"} & set("".join(output.out + output.err for output in outputs))
    assert "[bold]Pan[/red] :smile:" in outputs[1].out


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--id", "00001"], "torch"),
        (["--id", "00001", "--where", "price<20"], "torch"),
        (["--text", "mug"], "lightning"),
    ],
)
def test_a_look_up_imports_only_what_it_needs(model_folder, words, unwanted):
    check = f"bool({{{unwanted!r}, 'ray'}} & set(sys.modules))"
    script = f"import sys; from jobs.cli import main; sys.exit(main(sys.argv[1:]) or {check})"
    done = subprocess.run([sys.executable, "-c", script, "similar", model_folder, *words], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_a_recommender_from_start_to_finish(shelfvec, shop):
    shop.ratings.rename(columns={"user_id": "Who"}).to_csv("ratings.csv", index=False)
    shop.items.to_csv("items.csv", index=False)
    words = ["rec", "train", "ratings.csv", "--out", "r", "--items", "items.csv", "--user", "who"]
    assert "biases alone" in shelfvec(*words, "recommender=svdpp", "recommender.factors=4").out
    info = json.loads(shelfvec("rec", "info", "r", "--json", "--verify").out)
    assert (info["recommender"], info["settings"]["recommender"]["factors"]) == ("svdpp", 4)

    shelfvec("rec", "predict", "r", "ratings.csv", "--out", "p.parquet")
    assert len(pd.read_parquet("p.parquet")) == len(shop.ratings)
    assert "머그잔" in shelfvec("rec", "recommend", "r", "--user", "u3").out
    Path("stock.txt").write_text("0004\n0230\n")
    listed = json.loads(shelfvec("rec", "recommend", "r", "--history", "0002", "--among", "stock.txt", "--json").out)
    assert {row["item_id"]: row["source"] for row in listed} == {"0004": "history", "0230": "text"}
    assert "drill" in shelfvec("rec", "similar", "r", "--id", "0002").out
    assert "200 users and 240 items" in shelfvec("rec", "export", "r", "--out", "vectors").err

    assert "Did you mean 'svdpp'" in shelfvec(*words, "recommender=svdp", status=2).err
    assert "Name one too" in shelfvec(*words, "recommender.factors=4", status=2).err
    assert "recommender.factors" in shelfvec(*words, "recommender=pmf", "recommender.factors=-1", status=2).err
    assert (
        "which this command reads"
        in shelfvec("rec", "predict", "r", "ratings.csv", "--out", "ratings.csv", status=2).err
    )
