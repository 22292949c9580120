"""Every recommender's settings, and their names. Ratings are standardised first, so one penalty suits any scale."""

from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from embedder.errors import InputError, quoted, suggestion
from embedder.settings import Count, Positive, Schedule, Share, Weight

Size = Annotated[int, Meta(ge=1, le=4_096)]


@dataclass
class RecommenderSettings:
    stage: ClassVar[str]
    """The module whose `fit` trains it."""
    scorer: ClassVar[str] = "ratings"
    has_network: ClassVar[bool] = False
    needs_text: ClassVar[bool] = False


@dataclass
class PenaltySettings(RecommenderSettings):
    factors: Annotated[int, Meta(ge=0, le=1_024)] = 46
    biases: bool = True
    penalty: Positive = 10.0
    """On a user's or an item's factors."""
    penalty_per_rating: Weight = 0.03


@dataclass
class FactorSettings(PenaltySettings):
    stage = "recsys.models.factorising"
    rounds: Count = 15


@dataclass
class SvdppSettings(FactorSettings):
    stage = "recsys.models.svdpp"
    implicit_penalty: Positive = 150.0


@dataclass
class BayesSettings(RecommenderSettings):
    stage = "recsys.models.bayes"
    factors: Size = 30
    sweeps: Count = 100
    burn_in: Share = 0.15
    size: Size = 64
    """Of the vectors that stand for the average of all the sweeps."""
    features: Size = 48
    """How many directions of each kind of feature the priors read."""
    likeness: Annotated[int, Meta(ge=0, le=1_024)] = 48
    """How many directions of the items' features each user's errors are regressed on."""


@dataclass
class AlphabetSettings:
    unit: Annotated[str, Meta(pattern="^(words|characters)$")] = "words"
    fold_case: bool = True
    """For characters. Words are always folded."""
    max_symbols: Count = 8_000
    max_length: Count = 256


@dataclass
class CnnSettings:
    embedding: Size = 200
    filters: Size = 100
    widths: Annotated[list[Size], Meta(min_length=1)] = field(default_factory=lambda: [3, 4, 5])
    hidden: Size = 200
    dropout: Share = 0.2


@dataclass
class ConvMfSettings(FactorSettings):
    stage = "recsys.training.conv_mf"
    has_network = needs_text = True
    rounds: Count = 12
    patience: Count = 5
    alphabet: AlphabetSettings = field(default_factory=AlphabetSettings)
    cnn: CnnSettings = field(default_factory=CnnSettings)
    schedule: Schedule = field(default_factory=lambda: Schedule(12, 64, 0.002, 120, 3_000))


@dataclass
class DeepCnnSettings:
    filters: Size = 48
    dense: Size = 64
    dropout: Share = 0.5
    pool_over_time: bool = True
    """The dense layers read each convolution's maximum. Reading every place of the last needs millions of texts."""


@dataclass
class DcnnMfSettings(FactorSettings):
    stage = "recsys.training.dcnn_mf"
    has_network = needs_text = True
    implicit_penalty: Positive = 300.0
    text_bias: bool = True
    polarity: bool = True
    """Whether the network learns low against high ratings, and not each of five levels."""
    features: Size = 16
    patience: Count = 4
    alphabet: AlphabetSettings = field(default_factory=lambda: AlphabetSettings("characters", True, 5_000, 1_014))
    cnn: DeepCnnSettings = field(default_factory=DeepCnnSettings)
    schedule: Schedule = field(default_factory=lambda: Schedule(30, 32, 0.001, 200, 4_000))


@dataclass
class TowerSettings(PenaltySettings):
    stage = "recsys.training.towers"
    has_network = True
    tower_penalty: Weight = 0.3
    """On what a tower says, as a share of that on an id's embedding."""
    alphabet: AlphabetSettings = field(default_factory=lambda: AlphabetSettings(max_length=48))
    cnn: CnnSettings = field(default_factory=lambda: CnnSettings(32, 16, [1, 2, 3], 64, 0.2))
    schedule: Schedule = field(default_factory=lambda: Schedule(25, 32_768, 0.03, 200, 5_000))


@dataclass
class Item2vecSettings(RecommenderSettings):
    stage = "recsys.models.item2vec"
    scorer = "cosines"
    size: Size = 64
    skip_gram: bool = True
    window: Count = 5
    negatives: Count = 5
    epochs: Count = 20
    max_events: Count = 20_000_000
    """Over all the epochs."""


@dataclass
class NextItemSettings(RecommenderSettings):
    stage = "recsys.models.next_item"
    scorer = "graph"
    neighbours: Size = 100
    max_history: Count = 300
    ease_items: Annotated[int, Meta(ge=0, le=30_000)] = 4_000
    ease_penalty: Positive = 2.0


def _char_mf() -> ConvMfSettings:
    return ConvMfSettings(alphabet=AlphabetSettings("characters", False, 5_000, 6_000), cnn=CnnSettings(embedding=8))


RECOMMENDERS: dict[str, Callable[[], RecommenderSettings]] = {
    "bayes_mf": BayesSettings,
    "next_item": NextItemSettings,
    "pmf": lambda: FactorSettings(biases=False),
    "bias_svd": FactorSettings,
    "svdpp": SvdppSettings,
    "conv_mf": ConvMfSettings,
    "char_mf": _char_mf,
    "char_dcnn_mf": DcnnMfSettings,
    "char_dcnn_mf_plain_bias": lambda: DcnnMfSettings(text_bias=False),
    "char_dcnn_mf_full": lambda: DcnnMfSettings(cnn=DeepCnnSettings(1_024, 2_048, pool_over_time=False)),
    "text_cnn": TowerSettings,
    "item2vec": Item2vecSettings,
}


def named_recommender(name: str) -> RecommenderSettings:
    if name not in RECOMMENDERS:
        raise InputError(f"There is no recommender {quoted(name)}. {suggestion(str(name), RECOMMENDERS)}")
    return RECOMMENDERS[name]()


def name_of(settings: RecommenderSettings) -> str:
    """That of the preset with which the settings share most."""
    if isinstance(settings, ConvMfSettings):
        return "conv_mf" if settings.alphabet.unit == "words" else "char_mf"
    presets = {name: preset for name, make in RECOMMENDERS.items() if type(preset := make()) is type(settings)}
    return max(presets, key=lambda name: _shared(presets[name], settings))


def _shared(one: object, other: object) -> int:
    return sum(map(_shared, vars(one).values(), vars(other).values())) if is_dataclass(one) else one == other


@dataclass
class SplitSettings:
    """For when no validation events are given."""

    share: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    max_ratings: Count = 100_000
    max_users: Count = 5_000
