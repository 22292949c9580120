import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedder import InputError
from embedder.tables.numbers import as_numbers
from embedder.tables.table import Table


def numbers(*cells, decimal=None):
    return as_numbers(Table.numbered(pa.table({"price": cells}), "shop.csv"), "price", decimal).tolist()


@pytest.mark.parametrize(
    "column",
    [
        {"₹1,599": 1599, "₹299": 299},
        {"₹1,00,000": 100000, "Rs. 499/-": 499},
        {"1.299,00 €": 1299, "5,5 EUR": 5.5, "12,- €": 12, "2.000": 2000},
        {"259 UAH": 259, "1 200 UAH": 1200, "3\u00a0400 грн": 3400},
        {"265,0": 265, "1,250": 1.25},
        {"1,250": 1250, "2,255": 2255, "87": 87},
        {"0.125": 0.125, "1.234": 1.234},
        {"$1,234.50": 1234.5, "-$5": -5, "($7.25)": -7.25, "$.99": 0.99},
        {"CHF 1'299.50": 1299.5},
        {"−3": -3, "4-": -4, "1e3": 1000, "１２": 12},
        {"250 g": 250, "2 kg": 2000, "1 lb": 453.59237},
        {"2 kg": 2, "3kg": 3},
        {"15%": 15, "7.5 %": 7.5},
        {"Rp 15.000": 15000},
        {"4.5 out of 5 stars": 4.5, "3 out of 5 stars": 3},
        {"$ (3.00)": -3, "14.99*": 14.99},
    ],
)
def test_numbers_as_shops_write_them(column):
    assert numbers(*column) == pytest.approx(list(column.values()))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.234", "2.345"], r"shop.csv, row 1, column 'price': '1.234' could have a decimal or a thousands mark"),
        (["1.5", "2,5"], "different decimal marks"),
        (["1.250 kg", "2 kg"], "could have a decimal"),
        (["250 g", "2 l"], r"'250 g' and '2 l' in row 2 are in units that cannot be converted"),
        (["250", "2 kg"], "cannot be converted"),
        (["5 USD", "5 EUR"], "cannot be converted"),
        (["900", "1.2k"], "cannot be converted"),
        (["red", "blue", "3"], "most cells of column 'price' are not numbers"),
    ],
)
def test_what_cannot_be_known_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        numbers(*cells)


def test_the_user_can_settle_the_decimal_mark():
    assert numbers("1.234", decimal=".") == [1.234]
    assert numbers("1.234", decimal=",") == [1234]


def test_cells_that_are_not_numbers_are_counted(notes):
    np.testing.assert_array_equal(numbers("3", "on request", "", "4", "10-20", "5"), [3, np.nan, np.nan, 4, np.nan, 5])
    assert "2 cells could not be read" in notes.text
    assert "(row 2: 'on request'; row 5: '10-20')" in notes.text


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "{} €", "₹{}", "{} UAH"]),
)
def test_any_amount_survives_any_locale(cents, marks, form):
    cells = [form.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents]
    assert numbers(*cells) == [amount / 100 for amount in cents]
