"""A trained model as a step of a scikit-learn pipeline."""

import os
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from embedder.errors import InputError, ModelError
from embedder.model import Model, load
from embedder.settings import Settings
from embedder.spaces import DEFAULT_SPACE


class Transformer(TransformerMixin, BaseEstimator):
    """Titles, or a DataFrame with the model's columns, to vectors. `fit` learns nothing, but notes the space ids.

    A pickle holds the model's path, not the model. If another space is found there later, `transform` refuses it,
    unless that space was aligned to the one that the pipeline was fitted on.
    """

    def __init__(
        self, model: str | os.PathLike[str], space: str = DEFAULT_SPACE, device: str = Settings.device
    ) -> None:
        self.model, self.space, self.device = model, space, device

    def fit(self, X: Any = None, y: Any = None) -> "Transformer":
        self._loaded: Model | None = load(self.model, device=self.device)
        space = self._loaded.current.space(self.space)
        self.space_ids_, self.size_ = sorted(set(space.ids)), space.size
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if hasattr(X, "columns") and len(X.columns) > 1:
            return self._checked().embed(X, self.space)
        titles = np.asarray(X, object)
        if titles.ndim != 1 and titles.shape[1:] != (1,):
            raise InputError("Give a list of titles, one column of them, or a DataFrame with the model's columns.")
        return self._checked().embed(titles.ravel().tolist(), self.space)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"{self.space}_{number}" for number in range(self.size_)], object)

    def _checked(self) -> Model:
        if self._loaded is None:
            model = load(self.model, device=self.device)
            alignment = model.current.manifest.alignment
            usable = [*model.current.space(self.space).ids, *(alignment.to + alignment.earlier if alignment else ())]
            if not set(self.space_ids_) <= set(usable):
                raise ModelError(
                    f"{model} is not the one that this pipeline was fitted on, nor aligned to it. Fit it again."
                )
            self._loaded = model
        return self._loaded

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_loaded": None}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags
