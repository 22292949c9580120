"""Merging the recent segment into the main one, and dropping the deleted rows."""

from dataclasses import replace

import numpy as np

from embedder.progress import Progress
from embedder.revision import Revision
from embedder.search.clustered import ClusteredIndex
from embedder.search.index import Index
from embedder.search.neighbours import vectors_of
from embedder.search.tuning import Clusters, build_index
from embedder.spaces import DEFAULT_SPACE
from embedder.store.derived import DerivedIndex
from embedder.store.manifest import IndexReport, Manifest
from embedder.store.segment import MAIN, write_segment
from embedder.store.writing import ModelWriter

# Every search scans the whole recent segment, and every update rewrites it.
_RECENT_SHARE, _ALWAYS_ALLOWED = 0.02, 2_000
_DELETED_SHARE = 0.2


def is_due(manifest: Manifest) -> bool:
    main = manifest.products - manifest.recent + manifest.deleted
    return manifest.recent > max(_ALWAYS_ALLOWED, _RECENT_SHARE * main) or manifest.deleted > _DELETED_SHARE * main


def compact(writer: ModelWriter, revision: Revision, progress: Progress) -> None:
    stock, manifest = revision.stock, revision.manifest
    rows = np.flatnonzero(stock.live)

    def merged(space: str) -> tuple[Index, IndexReport]:
        indexes, clusters = revision.indexes(space, progress), None
        if isinstance(main := indexes[0], ClusteredIndex):
            clusters = Clusters(main.centroids, main.lists[rows[rows < stock.main.size]])
        return build_index(vectors_of(indexes, rows), manifest.index_settings, progress, clusters)

    index, report = merged(DEFAULT_SPACE)
    writer.files = {"weights": manifest.files["weights"]}
    write_segment(writer, MAIN, stock.products(rows), stock.originals(rows), index)
    del index
    compacted = replace(manifest, files=writer.files, index=report, recent=0, deleted=0)
    for space in revision.index_reports().keys() - {DEFAULT_SPACE}:
        DerivedIndex(writer.folder, compacted, MAIN, len(rows), space).save(*merged(space))
    writer.publish(compacted)
