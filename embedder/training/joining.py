"""The third stage: the sparse autoencoder that joins the groups' spaces into the `global` one."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedder.devices import choose_device
from embedder.encoding import encode
from embedder.networks.autoencoder import Autoencoder, AutoencoderShape
from embedder.networks.encoder import EncoderShape, GroupEncoder
from embedder.networks.losses import Terms, softmax_decoding_loss, sparsity_loss, squared_distance
from embedder.networks.titles import Titles
from embedder.networks.weights import arrays_of, restored
from embedder.progress import Progress
from embedder.settings import AutoencoderSettings
from embedder.training.batching import shuffled_batches
from embedder.training.corpus import Corpus, principal_axes
from embedder.training.fitting import StageModule, fit, seeded
from embedder.training.jobs import Job, Result

_DECODER_GAIN = 10.0
_CODE_DIMENSIONS = 32


@dataclass
class JoiningSettings:
    autoencoder: AutoencoderSettings
    encoders: int
    shelves: int


class JoiningBatch(NamedTuple):
    group_vectors: Tensor
    """Encoders x products x size, as is `word_means`: every encoder has an equal part in each step."""
    word_means: Tensor
    terms: Terms


class JoiningModule(StageModule):
    def __init__(self, job: Job[JoiningSettings], corpus: Corpus, rows: list[np.ndarray], vectors: Tensor) -> None:
        self.settings = settings = job.settings.autoencoder
        super().__init__(job, settings.schedule, len(vectors))
        self.corpus, self.group_vectors = corpus, vectors
        self.word_means = corpus.take(np.arange(len(vectors))).word_mean(corpus.table)
        self.each = max(1, self.schedule.batch_size // len(rows))
        self.rows = [shuffled_batches(job.team.share(own), self.each, job.random(0, n)) for n, own in enumerate(rows)]
        group_size, word_size = vectors.shape[1], corpus.table.shape[1]
        self.network = Autoencoder(
            AutoencoderShape(
                len(rows),
                job.settings.shelves,
                group_size,
                word_size,
                settings.size,
                settings.activation,
                settings.word_weight,
            )
        )
        self.free_decoder = None if settings.tied else nn.Linear(settings.size, len(rows) * group_size)
        self.term_decoder = nn.Linear(settings.size, corpus.tfidf.shape[1])
        if settings.tied:
            self._start_aligned(rows)

    @torch.no_grad()
    def _start_aligned(self, rows: list[np.ndarray]) -> None:
        """Turns each block so that its vectors best match the word means, which all groups share (Procrustes)."""
        for encoder, own in enumerate(rows):
            agreement = self.group_vectors[own].T @ self.word_means[own] @ self.network.shared
            left, _, right = torch.linalg.svd(agreement, full_matrices=False)
            self.network.blocks[encoder] = left @ right
        scale = (1 + self.settings.word_weight**2) ** -0.5
        self.network.blocks.mul_(scale)
        self.network.shared.mul_(scale)

    def batch(self, step: int) -> JoiningBatch:
        rows = np.stack([np.resize(next(own), self.each) for own in self.rows])
        return JoiningBatch(self.group_vectors[rows], self.word_means[rows], self.corpus.terms(rows.ravel()))

    def losses(self, batch: JoiningBatch) -> dict[str, Tensor]:
        settings = self.settings
        hidden = self.network.hidden(slice(None), batch.group_vectors, batch.word_means).float()
        losses = {
            "reconstruct": self._reconstruction_loss(hidden, batch),
            "sparsity": settings.sparsity_weight * sparsity_loss(hidden.flatten(0, 1), settings.activation),
        }
        if settings.decode_weight:
            # One head for all groups: a word has to lie in the same direction whichever group it comes from.
            scores = self.term_decoder(hidden.flatten(0, 1) * _DECODER_GAIN).float()
            losses["decode"] = settings.decode_weight * softmax_decoding_loss(scores, batch.terms)
        return losses

    def _reconstruction_loss(self, hidden: Tensor, batch: JoiningBatch) -> Tensor:
        network = self.network
        if self.free_decoder is not None:
            own_block = torch.eye(len(hidden), device=hidden.device)[:, None, :, None]
            return squared_distance(self.free_decoder(hidden), (own_block * batch.group_vectors[:, :, None]).flatten(2))
        # Decoding through the encoder's own weights forbids stretching, so cosines survive the joining.
        loss = squared_distance(hidden @ network.blocks.mT, batch.group_vectors)
        if self.settings.word_weight:
            loss = loss + squared_distance(hidden @ network.shared.T, self.settings.word_weight * batch.word_means)
        return loss

    @torch.no_grad()
    def mark_shelves(self, rows: list[np.ndarray]) -> None:
        """Gives each shelf a direction of its own, among those that the titles use least."""
        network, shelves = self.network, self.network.shape.shelves
        if shelves == 1:
            return
        hidden = torch.cat(
            [network.hidden(n, self.group_vectors[own], self.word_means[own]) for n, own in enumerate(rows)]
        )
        spare = principal_axes(hidden)[:, -min(shelves, _CODE_DIMENSIONS) :]
        codes = F.normalize(nn.init.orthogonal_(torch.empty(shelves, spare.shape[1])), dim=1)
        network.shelf_codes.copy_(self.settings.group_weight * codes @ spare.T)


def train_autoencoder(job: Job[JoiningSettings], progress: Progress) -> Result:
    sample, device = job.sample(), choose_device(job.run.device)
    corpus = Corpus(sample["title"], job.word_vectors(), job.settings.autoencoder.decode_terms)
    rows = [np.flatnonzero(sample["encoder"].to_numpy() == number) for number in range(job.settings.encoders)]
    table, parts = corpus.table.to(device), []
    for number, own in enumerate(rows):
        trained = Result.read(job.inputs[f"encoder-{number}"])
        encoder = restored(GroupEncoder, EncoderShape(**trained.facts["shape"]), trained.arrays, device)
        titles = corpus.titles.take(own)
        means = Titles.of(titles, device).word_mean(table)
        parts.append(encode(encoder, titles, encoder.lstm_table(table), means).cpu())
    vectors = torch.cat(parts)[np.argsort(np.concatenate(rows))]
    with seeded(job):
        module = JoiningModule(job, corpus, rows, vectors)
        fit(module, progress)
        module.mark_shelves(rows)
    return Result(arrays_of(module.network), {"shape": asdict(module.network.shape)})
