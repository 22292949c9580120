import operator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embedder import InputError
from embedder.tables.conditions import Condition, parse_condition
from embedder.tables.filters import ColumnFilter
from embedder.tables.table import Table

texts = st.text(st.one_of(st.sampled_from("=<>!~'\"(), \nin"), st.characters(codec="utf-8")), min_size=1)
gaps = st.sampled_from(["", " ", "  "])


def in_quotes(text, mark='"'):
    return mark + text.replace(mark, mark * 2) + mark


def passing(cells, text, **options):
    column = ColumnFilter(Table.numbered(pa.table({"c": cells}), "shop"), "c", **options)
    return np.flatnonzero(column.passing(parse_condition(text))).tolist()


@given(texts, st.sampled_from(["=", "!=", "<", "<=", ">", ">=", "~", "!~"]), texts, gaps, st.sampled_from("'\""))
def test_any_name_and_value_survive_quoting(column, sign, value, gap, mark):
    parsed = parse_condition(gap.join([in_quotes(column, mark), sign, in_quotes(value, mark)]))
    assert parsed == Condition(column, sign.lstrip("!"), (value,), sign.startswith("!"))


@given(texts, st.lists(texts, min_size=1, max_size=4), st.booleans(), gaps)
def test_any_list_survives_quoting(column, values, negated, gap):
    text = f"{in_quotes(column)} {'not ' * negated}in{gap}({f'{gap},{gap}'.join(map(in_quotes, values))})"
    assert parse_condition(text) == Condition(column, "=", tuple(values), negated)


@given(st.text() | texts, st.lists(texts | st.none(), max_size=4))
def test_any_text_is_a_filter_or_a_clear_error(text, cells):
    for attempt in (text, f"c={text}", f"c<{text}", f"c~{text}"):
        with suppress(InputError):
            assert set(passing(pa.array(cells, pa.large_string()), attempt)) <= set(range(len(cells)))


@given(
    st.lists(st.integers(-(10**7), 10**7) | st.none(), min_size=1, max_size=20),
    st.sampled_from([("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"), ("=", "eq")]),
    st.sampled_from([float, "{:.2f}".format, "${:,.2f}".format, lambda n: f"{n:.2f} €".replace(".", ",")]),
    st.data(),
)
def test_numbers_compare_as_numbers_however_they_are_written(cents, comparison, written, data):
    cents, (sign, name) = [*cents, 1999], comparison
    bound = data.draw(st.sampled_from([n for n in cents if n is not None]))
    expected = [row for row, n in enumerate(cents) if n is not None and getattr(operator, name)(n, bound)]
    assert passing([None if n is None else written(n / 100) for n in cents], f"c{sign}{bound / 100}") == expected


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("brand = Levi's", ("brand", "=", ("Levi's",))),
        ("url==a?b=c&d<e", ("url", "=", ("a?b=c&d<e",))),
        ("Weight in (kg)<3", ("Weight in (kg)", "<", ("3",))),
        ("title=made in (eu)", ("title", "=", ("made in (eu)",))),
        ("size IN (S, 'a, b', 10\")", ("size", "=", ("S", "a, b", '10"'))),
        ("note=__import__('os')", ("note", "=", ("__import__('os')",))),
    ],
)
def test_the_first_operator_ends_the_name(text, parsed):
    assert parse_condition(text) == Condition(*parsed)


@pytest.mark.parametrize(
    ("cells", "text", "rows"),
    [
        (["Red", " red ", "dark red", None], "c=RED", [0, 1]),
        (["Red", "blue", "", None], "c!=red", [1, 2, 3]),
        (["Red", " ", None], "c=", [1, 2]),
        (["a.*b", "aXb", "A.*B!"], "c~a.*b", [0, 2]),
        (["Salt &amp; pepper", "salt"], "c=salt & pepper", [0]),
        (["007", "7", "7.00"], "c=7", [1, 2]),
        (["007", "7"], "c=007", [0]),
        ([10**17, 10**17 + 1], "c=100000000000000001", [1]),
        (pa.array([19.99, 20], pa.float32()), "c<=19.99", [0]),
        ([True, False, None], "c=True", [0]),
        (["12,50", "13.5", "call us"], "c<13", [0]),
        (["500 g", "1.5 kg", "2 lb"], "c<1kg", [0, 2]),
        (["500 g", "1500 g"], "c>=1.5 kg", [1]),
        (["2026-01-31T23:00", "2026-02-01", None], "c<=2026-01-31", [0]),
        ([["new", "sale"], [], None, ["new"]], "c=sale", [0]),
        ([["new", "sale"], [], None, ["new"]], "c not in (sale, old)", [1, 2, 3]),
    ],
)
def test_cells_are_read_as_a_person_would(cells, text, rows):
    assert passing(cells, text) == rows


@pytest.mark.parametrize(
    ("cells", "text", "message"),
    [
        (["1"], "c", "needs a column, an operator and a value"),
        (["1"], "c=<3", "no known operator"),
        (["1"], "c<", "has no value"),
        (["1"], "c<cheap", "no clear number"),
        (["1"], "c<1,599", "no clear number"),
        ([1], "c=one", "no clear number"),
        (["red", "blue"], "c<3", "holds no numbers"),
        (["31/01/2026"], "c<2026-02-01", "holds no dates"),
        (["500 g", "2 kg"], "c<3", "cannot be compared"),
        (["$5"], "c<3 €", "cannot be compared"),
        (["$5", "€4"], "c<3", "cannot be converted"),
        (["1.299", "2.455"], "c<3", "--decimal"),
    ],
)
def test_a_filter_that_could_mislead_is_refused(cells, text, message):
    with pytest.raises(InputError, match=message):
        passing(cells, text)
