import pyarrow as pa
import pytest

from embedder.settings import EncoderSettings
from embedder.shelves import plan_shelves


@pytest.mark.parametrize(
    ("sizes", "most", "teams"),
    [
        ({"a": 30, "b": 20}, 9, ["a", "b"]),
        ({"a": 30, "b": 6, "c": 5}, 9, ["a", "bc"]),
        ({"a": 30, "b": 20, "c": 1}, 9, ["a", "bc"]),
        ({"a": 3, "b": 2}, 9, ["ab"]),
        ({"a": 90, "b": 30, "c": 20}, 2, ["a", "bc"]),
        ({"a": 30, "b": 20}, 1, ["ab"]),
    ],
)
def test_small_groups_share_an_encoder(sizes, most, teams):
    groups = [group for group, size in sizes.items() for _ in range(size)]
    products = pa.table({"group": groups, "language": pa.nulls(len(groups), pa.string())})
    shelves = plan_shelves(products, EncoderSettings(min_products=10, max_encoders=most))
    assert ["".join(s.group for s in shelves if s.encoder == n) for n in range(len(teams))] == teams
