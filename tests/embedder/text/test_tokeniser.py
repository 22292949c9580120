import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedder.text.tokeniser import BLANK, MAX_WORDS, tokenise


def words(*titles):
    return tokenise(pa.array(titles, pa.string())).spelled_out()


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Men's Running Shoes (Blue)", ["mens", "running", "shoes", "blue"]),
        ("Men’s Café STRAẞE Nike™", ["mens", "cafe", "strasse", "nike"]),
        ("64GB WD-40 1.5L", ["64", "gb", "wd", "40", "1.5", "l"]),
        ("ＵＳＢ３", ["usb", "3"]),
        ("पुरुषों के जूते", ["पुरुषों", "के", "जूते"]),
        ("Чай зелёный", ["чай", "зеленый"]),
        ("芒果汁250ml", ["芒", "芒果", "果", "果汁", "汁", "250", "ml"]),
        ("운동화", ["운", "운동", "동", "동화", "화"]),
        ("バッグ", ["バッ", "ッグ"]),
        ("เสื้อ", ["เสื้", "สื้อ"]),
        ("🎧", ["🎧"]),
        ("--- !", [BLANK]),
        (None, [BLANK]),
    ],
)
def test_words_of_a_title(title, expected):
    assert words(title) == [expected]


@pytest.mark.parametrize(
    ("part", "whole"), [("果汁", "維他芒果汁飲品"), ("イヤホン", "ワイヤレスイヤホン黒"), ("ผู้ชาย", "เสื้อยืดผู้ชายสีดำ")]
)
def test_a_word_is_found_inside_text_without_spaces(part, whole):
    inner, outer = words(part, whole)
    assert set(inner) <= set(outer)


def test_a_very_long_title_is_cut():
    assert words("mug " * 1000) == [["mug"] * MAX_WORDS]


@given(st.lists(st.text(), max_size=6))
def test_a_title_has_words_and_the_same_ones_in_any_batch(titles):
    together = words(*titles)
    assert together == [words(title)[0] for title in titles]
    assert all(together)
    assert not any(character.isspace() for title in together for word in title for character in word)


@given(st.text(st.characters(categories=["L", "Nd", "Zs"])))
def test_composed_and_decomposed_text_agree(title):
    assert words(unicodedata.normalize("NFC", title)) == words(unicodedata.normalize("NFD", title))
