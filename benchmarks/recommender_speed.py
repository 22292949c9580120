"""The recommenders' speed beside myfm, Surprise, Cornac and implicit, in one run.

    python -m benchmarks.recommender_speed DATA --scorer SCORER [--only bayes_mf svdpp conv_mf lists]

shelfvec's times are for the whole of `train`, from files to a saved folder. A peer's is for its `fit` alone.
"""

import argparse
import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import recsys
from benchmarks.datasets import run_scorer, timed
from benchmarks.recommenders import train_on


class Race:
    def __init__(self, data: Path, scorer: Path, scratch: Path) -> None:
        self._data, self._scorer, self._out = data, scorer, scratch / "rec"
        self._train, self._queries = (pd.read_parquet(data / f"{name}.parquet") for name in ("train", "queries"))
        both = pd.concat([self._train, self._queries])
        self._rows = [pd.factorize(both[name])[0] for name in ("user_id", "item_id")]
        known = tuple(rows[: len(self._train)] for rows in self._rows)
        shape = tuple(rows.max() + 1 for rows in self._rows)
        self._had = sp.csr_matrix((np.ones(len(self._train), np.float32), known), shape)
        # The first training compiles the loops, once for an installation.
        recsys.train(self._train[:1_000], self._out).recommend(all=True)

    def bayes_mf(self) -> None:
        import myfm

        sides = [sp.hstack([sp.eye(had.shape[0]), normalize(had)], "csr") for had in (self._had, self._had.T)]

        def blocks(part: slice) -> list[Any]:
            return [myfm.RelationBlock(rows[part], side) for rows, side in zip(self._rows, sides, strict=True)]

        (users, items), count, peer = self._had.shape, len(self._train), myfm.MyFMRegressor(rank=32)
        options = {"X_rel": blocks(slice(count)), "n_iter": 100, "group_shapes": [users, items, items, users]}
        seconds, _ = timed(lambda: peer.fit(None, self._train["rating"].to_numpy(float), **options))
        self._compare("bayes_mf", "myfm", seconds, peer.predict(None, X_rel=blocks(slice(count, None))))

    def svdpp(self) -> None:
        import surprise

        ratings = self._train[["user_id", "item_id", "rating"]]
        training = surprise.Dataset.load_from_df(ratings, surprise.Reader()).build_full_trainset()
        seconds, peer = timed(lambda: surprise.SVDpp(n_epochs=12, random_state=0, cache_ratings=True).fit(training))
        pairs = zip(self._queries["user_id"], self._queries["item_id"], strict=True)
        self._compare("svdpp", "Surprise", seconds, np.array([peer.predict(*pair).est for pair in pairs]))

    def conv_mf(self) -> None:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
        import cornac

        items = pd.read_parquet(self._data / "items.parquet")
        text = cornac.data.TextModality(items["text"].tolist(), items["item_id"].tolist(), max_vocab=8_000)
        ratings = self._train[["user_id", "item_id", "rating"]].to_numpy().tolist()
        training = cornac.eval_methods.BaseMethod.from_splits(ratings, ratings[:9], item_text=text).train_set
        # The difference leaves out its start.
        one, two = (timed(partial(cornac.models.ConvMF(n_epochs=n, seed=0).fit, training))[0] for n in (1, 2))
        ours = train_on(self._data, "conv_mf", self._out).info()["training"]["seconds_a_round"]
        print(f"a conv_mf round {ours:.1f} s; Cornac {two - one:.1f} s; {(two - one) / ours:.1f} times as fast")

    def lists(self) -> None:
        from implicit.cpu.als import AlternatingLeastSquares

        peer, everyone = AlternatingLeastSquares(iterations=1), np.arange(self._had.shape[0])
        peer.fit(self._had, show_progress=False)
        for name in ["bayes_mf"] * ("rating" in self._train) + ["next_item"]:
            rec = train_on(self._data, name, self._out)
            ours = min(timed(partial(rec.recommend, all=True, k=20))[0] for _ in range(7))
            with threadpool_limits(1, "blas"):  # as implicit advises: it has threads of its own
                theirs = min(timed(lambda: peer.recommend(everyone, self._had, N=20))[0] for _ in range(7))
            print(f"{name} lists {ours:.3f} s; implicit {theirs:.3f} s; {theirs / ours:.1f} times as fast")

    def _compare(self, name: str, peer: str, peer_seconds: float, peer_predictions: np.ndarray) -> None:
        seconds, rec = timed(lambda: train_on(self._data, name, self._out))
        ours, theirs = map(self._rmse, (rec.predict(self._queries)["prediction"].to_numpy(), peer_predictions))
        print(
            f"{name} {seconds:.1f} s, RMSE {ours:.4f}; {peer} {peer_seconds:.1f} s, RMSE {theirs:.4f}; "
            f"{peer_seconds / seconds:.1f} times as fast"
        )

    def _rmse(self, predictions: np.ndarray) -> float:
        result, ratings = self._out.with_name("result.parquet"), self._train["rating"]
        self._queries.assign(prediction=predictions.clip(ratings.min(), ratings.max())).to_parquet(result)
        return run_scorer(self._scorer, self._data, result)["rmse"]


def main() -> None:
    races = ["bayes_mf", "svdpp", "lists", "conv_mf"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scorer", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=races, default=races)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        race = Race(arguments.data, arguments.scorer, Path(scratch))
        for name in arguments.only:
            getattr(race, name)()


if __name__ == "__main__":
    main()
