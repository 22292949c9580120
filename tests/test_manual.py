"""The manual's examples, run as they are written, and its links."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import embedder
import recsys
from embedder.settings import Schedule
from jobs.arguments import parse
from jobs.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a server or a cluster, which their own tests start. Here they are only parsed.
ELSEWHERE = re.compile(r"shelfvec (serve|submit)|runner=ray|s3://")
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (language, code) in enumerate(re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S))
    if language == "python" or "shelfvec " in code
]


@pytest.fixture(scope="module", autouse=True)
def few_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Schedule, "steps", lambda *_: 4)
        yield


@pytest.fixture(scope="module")
def desk(few_steps, catalog, shop, tmp_path_factory):
    """The files that the examples name."""
    folder, products = tmp_path_factory.mktemp("desk"), catalog[:400].replace({"id": {"00400": "B087FG5CGY"}})
    orders = shop.purchases.assign(item_id="0" + shop.purchases["item_id"])
    log = orders.set_axis(["CustomerID", "StockCode", "InvoiceDate"], axis=1).assign(Quantity=1)
    tables = {"products": products, "tonight": products[5:], "changes": products[3:6], "orders": orders, "log": log}
    for name, table in (tables | {"labels": products[["id", "kind"]]}).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    for name in ("gone.txt", "stock.txt"):
        (folder / name).write_text("00002\n00003\n")
    (folder / "shards").mkdir()
    products.to_parquet(folder / "shards" / "0.parquet")
    embedder.train(products, folder / "model").embed_file(products, folder / "vectors.parquet")
    recsys.train(orders, folder / "rec")
    return folder


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs(language, code, desk, markets, markets_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk"))
    if re.search("--language|language=", code):
        markets.rename(columns={"language": "locale"}).to_csv("products.csv", index=False)
        shutil.rmtree("model")
        if "shelfvec train" not in code:
            shutil.copytree(markets_folder, "model")
    if language == "python":
        program = compile(code, "example", "exec")
        if not ELSEWHERE.search(code):
            exec(program, {})
        return
    for line in re.findall(r"(?:^|&& )(shelfvec .*)", code, re.M):
        words = shlex.split(line, comments=True)[1:]
        assert parse(words) if ELSEWHERE.search(line) else main(words) == 0, capsys.readouterr().err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / path if path else page).read_text("utf-8"), re.M)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
