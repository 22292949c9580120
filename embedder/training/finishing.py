"""What is added to the trained networks last: their alignment to an old model, and the axes of shorter vectors."""

import numpy as np
import pyarrow as pa
import torch

from embedder.errors import TrainingError
from embedder.settings import Settings
from embedder.spaces import DEFAULT_SPACE, describe_spaces
from embedder.store.manifest import AlignmentReport, Space
from embedder.training.aligning import Anchors, align
from embedder.training.batching import capped
from embedder.training.corpus import principal_axes
from embedder.training.pipeline import Networks
from embedder.vectoriser import Embedded, Vectoriser, part_of

_AXES_SAMPLE = 20_000


def finish(
    networks: Networks, products: pa.Table, anchors: Anchors | None, settings: Settings, device: str
) -> tuple[Networks, dict[str, Space], AlignmentReport | None]:
    arrays, architecture, report = dict(networks.arrays), networks.architecture, None

    def embedded(some: pa.Table) -> Embedded:
        result = Vectoriser(architecture, arrays, device).all(some, DEFAULT_SPACE)
        if not np.isfinite(result.vectors.sum()):
            raise TrainingError("Training gave vectors that are not finite. Lower the learning rates and train again.")
        return result

    if anchors:
        rotations, report = align(
            anchors, embedded(anchors.products), architecture.shelves, settings.alignment, settings.seed
        )
        arrays["alignment/rotations"] = rotations
    if anchors and anchors.axes is not None:
        # The old axes, or shortened vectors would not be aligned.
        arrays["axes/global"] = anchors.axes
    else:
        rows = capped(np.arange(len(products)), _AXES_SAMPLE, np.random.default_rng(settings.seed))
        arrays["axes/global"] = (
            principal_axes(torch.from_numpy(embedded(products.take(rows)).vectors)).contiguous().numpy()
        )
    parts = {part: part_of(arrays, part) for part in {name.partition("/")[0] for name in arrays}}
    return networks._replace(arrays=arrays), describe_spaces(architecture, parts), report
