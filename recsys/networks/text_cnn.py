"""One convolution layer, the maximum over time, and two tanh layers (Kim et al., 2016)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recsys.settings import CnnSettings


class TextCnn(nn.Module):
    """Reads rows of symbols that are padded with 0. A row's output does not depend on how far it is padded."""

    def __init__(self, symbols: int, settings: CnnSettings, outputs: int) -> None:
        super().__init__()
        self.widths, self.filters = settings.widths, settings.filters
        self.embedding = nn.Embedding(symbols, settings.embedding, padding_idx=0)
        self.embedding.weight.data *= 0.3
        self.kernels = nn.ModuleList(nn.Linear(settings.embedding, w * self.filters, bias=False) for w in self.widths)
        self.bias = nn.Parameter(torch.zeros(len(self.widths) * self.filters))
        self.dense = nn.Sequential(
            nn.Linear(len(self.bias), settings.hidden),
            nn.Tanh(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.hidden, outputs),
            nn.Tanh(),
        )

    def forward(self, texts: Tensor) -> Tensor:
        texts = functional.pad(texts, (0, max(self.widths)))
        is_used = torch.bincount(texts.flatten()) > 0
        vectors, texts = self.embedding(is_used.nonzero()[:, 0]), (is_used.cumsum(0) - 1)[texts]
        tables = (kernel(vectors).float().view(-1, self.filters) for kernel in self.kernels)
        strongest = [_strongest(table, texts, width) for table, width in zip(tables, self.widths, strict=True)]
        return self.dense((torch.cat(strongest, 1) + self.bias).relu())


def _strongest(table: Tensor, texts: Tensor, width: int) -> Tensor:
    """Each filter's largest response. `table` has its response to each symbol at each place in a window.

    So each symbol is multiplied out once for the batch, and only the winning window needs a gradient.
    """
    windows = texts.unfold(1, width, 1) * width + torch.arange(width, device=texts.device)
    rows, length, filters = *windows.shape[:2], table.shape[1]
    responses = functional.embedding_bag(windows.reshape(-1, width), table.detach(), mode="sum")
    by_filter = responses.view(rows, length, 1, filters).permute(0, 3, 1, 2)  # channels last, which pools fastest
    places = functional.adaptive_max_pool2d(by_filter, (1, 1), return_indices=True)[1].view(rows, filters, 1)
    winners = windows.gather(1, places.expand(-1, -1, width)).transpose(1, 2)
    return table.gather(0, winners.reshape(-1, filters)).view(rows, width, filters).sum(1)
