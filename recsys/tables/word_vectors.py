"""A file of GloVe or word2vec vectors."""

import os
from pathlib import Path

import pyarrow as pa

from embedder.errors import InputError
from embedder.locations import explaining, locate

_MOST_WORDS = 400_000


def read_word_vectors(file: str | os.PathLike[str]) -> pa.Table:
    """Such files list the commonest words first."""
    from gensim.models import KeyedVectors
    from smart_open import open as open_unpacked

    path = Path(file).expanduser()
    with explaining("read", locate(path)):
        try:
            with open_unpacked(path, "rb") as lines:
                has_header = len(lines.readline(1_000_000).split()) == 2
            known = KeyedVectors.load_word2vec_format(
                path, binary=".bin" in path.suffixes, no_header=not has_header, limit=_MOST_WORDS
            )
        except (ValueError, EOFError, TypeError) as error:
            raise InputError(
                f"{path} holds no word vectors ({str(error)[:100]}). Give GloVe's text, or word2vec's text or .bin."
            ) from None
    vectors = pa.FixedSizeListArray.from_arrays(known.vectors.ravel(), known.vector_size)
    return pa.table({"word": pa.array(known.index_to_key, pa.large_string()), "vector": vectors})
