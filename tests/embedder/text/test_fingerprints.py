import pandas as pd
import pytest

import embedder


@pytest.mark.parametrize(
    ("title", "same", "other"),
    [
        ("phone 64gb black", "Phone 64 GB Black", "phone 32gb black"),
        ("WD-40 spray", "wd40 spray", "WD-50 spray"),
        ("Yamaha RX-V663 receiver", "yamaha rxv663bl", "Yamaha RX-V863 receiver"),
        ("qzxv blorp kettle", "kettle by blorp, qzxv", "electric kettle"),
        ("芒果汁 250毫升", "芒果汁250毫升 盒装", "芒果汁 750毫升"),
    ],
)
def test_the_same_product_in_other_words_beats_a_look_alike(model, title, same, other):
    query, right, wrong = model.embed([title, same, other], "match")
    assert query @ right > query @ wrong + 0.1


def test_spaces_and_hyphens_in_a_short_code_make_no_difference(model):
    vectors = model.embed(["WD-40", "wd40", "WD 40"], "match")
    assert (vectors @ vectors.T).min() > 0.9999


def test_a_rare_word_counts_for_more_than_a_common_one(model):
    query, shares_rare, shares_common = model.embed(["zzyzx mug", "zzyzx pan", "red mug"], "match")
    assert query @ shares_rare > query @ shares_common + 0.2


def test_duplicates_are_listed_across_groups(catalog, folder):
    again = pd.DataFrame({"id": ["copy"], "title": [" ".join(catalog["title"][0].upper().split())], "group": "Kitchen"})
    model = embedder.load(folder)
    model.update(upsert=again)
    pairs = model.similar(all=True, space="match", min_score=1)
    assert {("00001", "copy"), ("copy", "00001")} <= set(zip(pairs["query"], pairs["id"], strict=True))
    assert len(pairs) < 10
