"""What a request may hold, and what a response does."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

MOST_BODY_BYTES = 2**20
MOST_QUERIES = 256
MOST_NEIGHBOURS = 100
MOST_CHARACTERS = 2_000
MOST_NAMES = 20

Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]
Texts = Annotated[list[Text], Field(min_length=1, max_length=MOST_QUERIES)]


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


class _Request(BaseModel):
    # A misspelt filter must not be dropped in silence.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    group: Text | None = Field(None, description="The texts' group. Predicted if it is left out.")
    language: Text | None = Field(None, description="The queries' language. Predicted if it is left out.")


class _Search(_Request):
    k: int = Field(10, ge=1, le=MOST_NEIGHBOURS, description="Neighbours for each query.")
    space: Text | None = Field(None, description="`global`, or `multilingual` under a filter on the language.")
    where: list[Text] = Field([], max_length=MOST_NAMES, description="Filters, such as `colour=red` or `price<20`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of a filtered column.")
    min_score: float | None = Field(None, ge=-1, le=1, description="The lowest cosine to return.")
    show: list[Text] = Field([], max_length=MOST_NAMES, description="Catalog columns to add to each row.")


class OneSearch(_Search):
    id: Text | None = Field(None, description="A product in the catalog. Give this or `text`.")
    text: Text | None = Field(None, description="A title, or a few words.")


class ManySearches(_Search):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": ["red mug", "blue pan"], "k": 5}]})

    id: Texts | None = Field(None, description="Products in the catalog. Give this or `text`.")
    text: Texts | None = Field(None, description="Titles, or a few words each.")

    _listed = field_validator("id", "text", mode="before")(_as_list)


class Embedding(_Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": ["red mug", "blue pan"]}]})

    text: Texts
    space: Text = "global"

    _listed = field_validator("text", mode="before")(_as_list)


class Neighbour(BaseModel):
    model_config = ConfigDict(extra="allow")

    query: str
    rank: int
    id: str
    language: str | None = Field(None, description="Only where the model has languages.")
    score: float
    title: str
    group: str


class Vector(BaseModel):
    language: str | None = Field(None, description="Only where the model has languages.")
    group: str
    space_id: str = Field(description="Vectors are comparable only where this is equal.")
    embedding: list[float]


class Health(BaseModel):
    status: Literal["ok", "stale"] = Field(description="`stale` if a newer model in the folder could not be opened.")
    revision: str = Field(description="Changes with every update or retrain.")


class Contents(BaseModel):
    products: int
    spaces: list[str]
    columns: list[str]


class Refusal(BaseModel):
    detail: str
