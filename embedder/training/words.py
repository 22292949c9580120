"""The first stage: one table of word vectors for the whole catalog."""

import zlib

import numpy as np
import torch
from torch import Tensor, nn

from embedder.networks.losses import contrastive_loss
from embedder.networks.titles import Titles
from embedder.progress import Progress
from embedder.settings import WordSettings
from embedder.text.spelling import Spelling
from embedder.text.tfidf import lexical_vectors
from embedder.text.tokeniser import Tokens, tokenise
from embedder.text.vocabulary import choose_vocabulary
from embedder.text.word_vectors import WordVectors
from embedder.training.batching import capped, shuffled_batches
from embedder.training.corpus import principal_axes
from embedder.training.fitting import StageModule, fit, seeded
from embedder.training.jobs import Job, Result

_STATISTICS_SAMPLE = 50_000


class ContextModule(StageModule):
    """Learns what words mean: a random part of a title must find another part of it among other titles' parts."""

    def __init__(self, job: Job[WordSettings], tokens: Tokens) -> None:
        super().__init__(job, job.settings.schedule, len(tokens.titles))
        self.titles = tokens.titles
        self.rows = shuffled_batches(np.arange(len(self.titles)), self.schedule.batch_size, job.random())
        self.table = nn.Parameter(torch.randn(len(tokens.words), job.settings.context_size) * 0.03)

    def batch(self, step: int) -> Titles:
        twice = self.titles.take(np.tile(next(self.rows), 2))
        return Titles.of(twice.thinned(self.job.settings.word_dropout, self.job.random(1, step)))

    def losses(self, batch: Titles) -> dict[str, Tensor]:
        left, right = batch.sum_with_sparse_gradient(self.table).chunk(2)
        return {"contrast": contrastive_loss(left, right, self.job.settings.temperature)}

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adagrad(self.parameters(), self.schedule.learning_rate)


def train_words(job: Job[WordSettings], progress: Progress) -> Result:
    tokens, counts = choose_vocabulary(tokenise(job.sample()["title"]), job.settings)
    learn = _word2vec if job.settings.method == "word2vec" else _context_and_lexical
    vectors = learn(job, tokens, progress)
    vectors /= np.average(np.linalg.norm(vectors, axis=1), weights=counts)
    word_vectors = WordVectors(tokens.words, np.ascontiguousarray(vectors), Spelling.fit(tokens.words, counts))
    return Result(word_vectors.to_arrays(), {"words": len(tokens.words)})


def _context_and_lexical(job: Job[WordSettings], tokens: Tokens, progress: Progress) -> np.ndarray:
    """Context alone forgets words that predict no others, such as colours. The lexical part keeps them."""
    settings = job.settings
    with seeded(job):
        module = ContextModule(job, tokens)
    fit(module, progress)
    sample = tokens.titles.take(capped(np.arange(len(tokens.titles)), _STATISTICS_SAMPLE, job.random(2)))
    titles, context = Titles.of(sample), module.table.detach()
    lexical = torch.from_numpy(
        lexical_vectors(sample, len(tokens.words), settings.size, settings.lexical_idf_power, job.run.seed)
    )
    context = context / titles.sum(context).norm(dim=1).mean()
    # The more of a catalog's wording its few directions explain, the more the lexical part counts.
    explained = titles.sum(lexical).norm(dim=1).mean().clamp_max(1)
    joined = torch.cat([context, settings.lexical_weight * explained * lexical], dim=1)
    # Strongest directions first, so that a reader of only the leading dimensions gets the most of them.
    return (joined @ principal_axes(titles.word_mean(joined))[:, : settings.size]).numpy()


def _word2vec(job: Job[WordSettings], tokens: Tokens, progress: Progress) -> np.ndarray:
    from gensim.models import Word2Vec

    progress(job.name, 0, 1)
    # One worker and a fixed hash, because threads and Python's own hash differ from run to run.
    model = Word2Vec(
        tokens.spelled_out(),
        vector_size=job.settings.size,
        min_count=1,
        epochs=max(1, round(job.settings.schedule.epochs)),
        seed=job.run.seed,
        workers=1,
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )
    progress(job.name, 1, 1)
    return model.wv[tokens.words]
