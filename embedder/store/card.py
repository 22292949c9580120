"""The short page that goes with a folder of vectors, for the team that receives it."""

import re
from typing import Any

from embedder.errors import counted

_PARTS = {
    "title": "Text",
    "group": "Group",
    "language": "Language",
    "pair_by": "Pairs",
    "classify": "Labels",
    "regress": "Numbers",
    "events": "Events",
}


def card(facts: dict[str, Any]) -> str:
    trained = "\n".join(f"- {_PARTS[part]}: {_literal(names)}" for part, names in facts["trained_on"].items())
    aligned = f"\n- Aligned to: {_literal(facts['aligned_to'])}" if facts["aligned_to"] else ""
    return f"""# Vectors from shelfvec

- Rows: {facts["rows"]:,}, in {counted(len(facts["parts"]), "Parquet file")}, written at {facts["created"]}
- Vectors: {facts["size"]} {facts["type"]} values {facts["meaning"]}, in the column `embedding`
- Space: {_literal(facts["space_ids"])}{aligned}

Vectors are comparable only where their `space_id` is equal. A model that was fitted on a space that this one is
aligned to should keep working; check it, and otherwise fit it again. `_manifest.json` has each file's SHA-256.

## Columns that the vectors were trained on

The vectors know these. If you predict one of them, or something that follows from one, your score will be too good.

{trained}

## Loading

```python
import numpy as np
import pandas as pd

features = pd.read_parquet("this/folder")
matrix = np.stack(features["embedding"])
```
"""


def _literal(names: list[str]) -> str:
    """Code spans, each fenced by more backticks than it holds, so that a name is never read as Markdown."""

    def span(name: str) -> str:
        longest = max(map(len, re.findall("`+", name)), default=0)
        return "`" * (longest + 1) + (f" {name} " if longest else name) + "`" * (longest + 1)

    return ", ".join(map(span, names))
