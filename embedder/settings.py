"""Every setting, with its default and its allowed values, and the named recipes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, TypeVar, cast

import msgspec
from msgspec import Meta

from embedder.errors import InputError, quoted, suggestion

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, lt=1e9)]
Weight = Annotated[float, Meta(ge=0, lt=1e9)]
Share = Annotated[float, Meta(ge=0, lt=1)]


@dataclass
class Schedule:
    """A stage takes `epochs` passes over its sample, but between `min_steps` and `max_steps` steps."""

    epochs: Positive
    batch_size: Count
    learning_rate: Positive
    min_steps: Count
    max_steps: Count

    def steps(self, products: int) -> int:
        return min(self.max_steps, max(self.min_steps, round(self.epochs * products / self.batch_size)))


@dataclass
class WordSettings:
    method: Annotated[str, Meta(pattern="^(contrastive|word2vec)$")] = "contrastive"
    size: Count = 256
    min_count: Count = 2
    min_words: Count = 2_000
    max_words: Count = 200_000
    max_products: Count = 1_000_000
    context_size: Count = 128
    word_dropout: Share = 0.4
    temperature: Positive = 0.12
    lexical_weight: Weight = 1.5
    lexical_idf_power: Weight = 0.5
    schedule: Schedule = field(default_factory=lambda: Schedule(6, 512, 0.2, 100, 10_000))


@dataclass
class TaskSettings:
    sampling: Annotated[str, Meta(pattern="^(alternating|joint)$")] = "alternating"
    decode_share: Share | None = 0.5
    decode_loss: Annotated[str, Meta(pattern="^(softmax|squared)$")] = "softmax"
    decode_terms: Count = 2_000
    min_labels: Count = 10


@dataclass
class EncoderSettings:
    size: Annotated[int, Meta(ge=2, multiple_of=2)] = 128
    lstm: bool = True
    lstm_input: Count = 64
    lstm_words: Count | None = 64
    pooling: Annotated[str, Meta(pattern="^(mean|last)$")] = "mean"
    word_mean: bool = True
    word_dropout: Share = 0.1
    min_products: Count = 1_000
    max_products: Count = 1_000_000
    max_encoders: Count = 32
    validation_share: Share = 0.05
    patience: Count = 3
    tasks: TaskSettings = field(default_factory=TaskSettings)
    schedule: Schedule = field(default_factory=lambda: Schedule(3, 256, 0.005, 300, 10_000))


@dataclass
class AutoencoderSettings:
    size: Count = 256
    activation: Annotated[str, Meta(pattern="^(linear|sigmoid)$")] = "linear"
    tied: bool = True
    word_weight: Weight = 0.8
    group_weight: Weight = 0.6
    decode_weight: Weight = 0.2
    decode_terms: Count = 2_000
    sparsity_weight: Weight = 0.001
    max_products: Count = 200_000
    schedule: Schedule = field(default_factory=lambda: Schedule(1, 512, 0.001, 100, 2_000))


@dataclass
class RouterSettings:
    size: Count = 32
    max_products: Count = 1_000_000
    schedule: Schedule = field(default_factory=lambda: Schedule(3, 512, 0.1, 100, 6_000))


@dataclass
class MatchSettings:
    size: Annotated[int, Meta(ge=8, le=1_024, multiple_of=8)] = 1_024
    idf_power: Annotated[float, Meta(ge=0, le=8)] = 2.0
    digit_weight: Annotated[float, Meta(gt=0, le=100)] = 1.75
    max_terms: Count = 2_000_000
    max_products: Count = 1_000_000


@dataclass
class MultilingualSettings:
    size: Annotated[int, Meta(ge=8, le=1_024, multiple_of=8)] = 256
    min_pairs: Annotated[int, Meta(ge=2)] = 100
    max_words: Annotated[int, Meta(ge=0)] = 50_000
    term_weight: Weight = 1.0
    contrast_weight: Weight = 1.0
    reconstruct_weight: Weight = 0.15
    temperature: Positive = 0.08
    word_dropout: Share = 0.2
    input_dropout: Share = 0.3
    max_products: Annotated[int, Meta(ge=2)] = 100_000
    schedule: Schedule = field(default_factory=lambda: Schedule(10, 512, 0.003, 300, 3_000))


@dataclass
class Recipe:
    words: WordSettings = field(default_factory=WordSettings)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    autoencoder: AutoencoderSettings = field(default_factory=AutoencoderSettings)
    router: RouterSettings = field(default_factory=RouterSettings)
    match: MatchSettings = field(default_factory=MatchSettings)
    multilingual: MultilingualSettings = field(default_factory=MultilingualSettings)


def paper_recipe() -> Recipe:
    """MRNet-Product2Vec as published (Biswas, Bhutani and Sanyal, 2017)."""
    recipe = Recipe(
        words=WordSettings(method="word2vec", size=128, min_count=10, min_words=100),
        encoder=EncoderSettings(
            lstm_input=128,
            lstm_words=None,
            pooling="last",
            word_mean=False,
            word_dropout=0,
            tasks=TaskSettings(decode_share=None, decode_loss="squared", decode_terms=5_000),
        ),
        autoencoder=AutoencoderSettings(
            activation="sigmoid", tied=False, word_weight=0, group_weight=0, decode_weight=0, max_products=500_000
        ),
    )
    recipe.autoencoder.schedule = Schedule(5, 512, 0.01, 300, 5_000)
    return recipe


RECIPES: dict[str, Callable[[], Recipe]] = {
    "default": Recipe,
    "paper": paper_recipe,
    "one_encoder": lambda: Recipe(encoder=EncoderSettings(max_encoders=1)),
    "fast": lambda: Recipe(encoder=EncoderSettings(lstm_input=32, lstm_words=8)),
    "no_bilstm": lambda: Recipe(encoder=EncoderSettings(lstm=False)),
}


@dataclass
class LoggerSettings:
    kind: Annotated[str, Meta(pattern="^(csv|wandb|none)$")] = "csv"
    project: str = "shelfvec"
    offline: bool = True


@dataclass
class IndexSettings:
    exact_up_to: Annotated[int, Meta(ge=100)] = 50_000
    max_products: Annotated[int, Meta(ge=0)] = 10_000_000
    recall: Annotated[float, Meta(gt=0, le=1)] = 0.975


@dataclass
class AlignmentSettings:
    min_cosine: Annotated[float, Meta(ge=-1, le=1)] = 0.8
    min_products: Count = 20
    max_products: Count = 50_000


@dataclass
class RunSettings:
    """What any training has."""

    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    device: Annotated[str, Meta(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    logger: LoggerSettings = field(default_factory=LoggerSettings)


@dataclass
class Settings(RunSettings):
    recipe: Recipe = field(default_factory=Recipe)
    index: IndexSettings = field(default_factory=IndexSettings)
    alignment: AlignmentSettings = field(default_factory=AlignmentSettings)


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"There is no recipe {quoted(name)}. {suggestion(name, RECIPES)}")
    return RECIPES[name]()


S = TypeVar("S")
Whole = TypeVar("Whole", bound=Settings)


def within_limits(settings: S, name: str = "") -> S:
    """A copy of the settings, once every value is known to be allowed."""
    try:
        return msgspec.convert(asdict(cast(Any, settings)), type(settings))
    except msgspec.ValidationError as error:
        raise InputError(f"A setting is not allowed: {str(error).replace('$.', name and f'{name}.')}.") from None


def checked(settings: Whole) -> Whole:
    settings = within_limits(settings)
    if not (settings.recipe.encoder.lstm or settings.recipe.encoder.word_mean):
        raise InputError("The encoder would read nothing. Set recipe.encoder.lstm or recipe.encoder.word_mean to true.")
    return settings
