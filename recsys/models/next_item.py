"""`next_item`: links from item to item, of several kinds, blended into one sparse graph."""

from dataclasses import asdict

import numpy as np
import scipy.sparse as sp

from embedder.progress import Progress
from embedder.training.jobs import Job, Result
from recsys.events import Events
from recsys.kernels.ranking import pruned_product
from recsys.models.blending import Blend, fit_blend
from recsys.models.links import event_links, text_links
from recsys.problem import Problem, Task
from recsys.serving.arrays import sparse_arrays
from recsys.serving.graph import profiles
from recsys.settings import NextItemSettings

_RECENT_SHARE = 0.15
_STEPS = 11


def fit(job: Job[Task[NextItemSettings]], progress: Progress) -> Result:
    problem, settings = Problem(job), job.settings.recommender
    events, links = _latest(problem.events, settings.max_history, job.random(0)), {}
    progress(job.name, 0, _STEPS)
    for source in (event_links(events, settings), text_links(problem.items, settings.neighbours)):
        for name, matrix in source:
            # So that a weight means the same for every kind, and again after more events are added.
            if matrix.nnz:
                links[name] = matrix / np.float32(np.mean(matrix.max(axis=1).data))
            progress(job.name, len(links), _STEPS)
    links = links or {"none": sp.csr_array((len(problem.items),) * 2, dtype=np.float32)}
    popularity, blend = _popularity(problem.events), Blend.even(list(links))
    if len(problem.validation):
        blend = fit_blend(links, popularity, problem.events, problem.validation, job.random(1))
    elif tuned := job.settings.tuned:
        blend = Blend(blend.weights | tuned["weights"], tuned["powers"])
    graph, base = blend.graph(links, popularity)
    size = len(base)
    identity = sp.eye_array(size, format="csr", dtype=np.float32)
    halves = [pruned_product(identity, half, 2 * settings.neighbours, True) for half in (graph[:size], graph[size:])]
    arrays = sparse_arrays("graph", sp.vstack(halves, "csr")) | sparse_arrays("profiles", profiles(problem.events))
    progress(job.name, _STEPS, _STEPS)
    return Result(arrays | {"base": base}, {"tuned": asdict(blend)})


def _latest(events: Events, most: int, random: np.random.Generator) -> Events:
    """Pairs grow with the square of a history."""
    order = events.shuffled_in_baskets(random)
    kept = np.zeros(len(events), bool)
    kept[order] = events.last_rows() - np.arange(len(events)) < most
    return events.keep(kept)


def _popularity(events: Events) -> np.ndarray:
    """The logarithm of each item's events: all of them, and the latest."""
    recent = events.times >= np.quantile(events.times, 1 - _RECENT_SHARE)
    return np.log1p([np.bincount(items, minlength=events.shape[1]) for items in (events.items, events.items[recent])]).T
