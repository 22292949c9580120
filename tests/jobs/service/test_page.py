import pandas as pd
from playwright.sync_api import expect

import embedder

expect.set_options(timeout=30_000)


def search(page, text, where=""):
    page.get_by_label("Title").fill(text)
    page.get_by_label("Filters").fill(where)
    page.get_by_role("button", name="Search").click()


def test_a_person_searches_filters_and_clicks_through(page, client, model):
    page.goto(str(client.base_url))
    page.get_by_label("Space").select_option("group")
    search(page, "red coffee mug", "price<9\ncolour=red")
    hits = model.similar(text="red coffee mug", space="group", where=["price<9", "colour=red"], k=20)
    titles = page.locator("tbody a")
    expect(titles).to_have_text(hits["title"].tolist())
    expect(page.locator("th")).to_have_text(["rank", "id", "score", "title", "group", "colour", "price"])

    titles.first.click()
    expect(page.get_by_role("status")).to_have_text(f"Nearest to {hits['title'][0]}")
    expect(page.locator("tbody")).not_to_contain_text(hits["id"][0])
    page.go_back()
    expect(titles).to_have_text(hits["title"].tolist())

    search(page, "mug", "prise<9")
    expect(page.get_by_role("status")).to_contain_text("Did you mean 'price'?")
    expect(titles).to_have_count(0)


def test_the_token_is_asked_for_and_titles_stay_text(page, serve, folder):
    markup = '<img src="x" onerror="document.title = 1"> <b>zzyzx</b> mug'
    embedder.load(folder).update(upsert=pd.DataFrame({"id": ["<i>&k=1#"], "title": markup, "<u>": "<s>"}))
    page.goto(str(serve(folder, "a-token-for-these-tests").base_url))
    page.get_by_label("Token").fill("a-token-for-these-tests")
    page.get_by_role("button", name="Unlock").click()
    search(page, markup)
    expect(page.locator("tbody a").first).to_have_text(markup)
    page.locator("tbody a").first.click()
    expect(page.locator("tbody tr")).to_have_count(20)
    expect(page.get_by_role("status")).to_have_text(f"Nearest to {markup}")
    assert (page.title(), page.locator("img, b, i, u, s").count()) == ("shelfvec", 0)


def test_the_api_page_needs_no_other_host(page, client):
    page.goto(f"{client.base_url}/docs")
    expect(page.get_by_text("/embed")).to_be_visible()
