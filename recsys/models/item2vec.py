"""word2vec over each user's items in time order (Barkan and Koenigstein, 2016)."""

import numpy as np
from gensim.models import Word2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH
from sklearn.preprocessing import normalize

from embedder.progress import Progress
from embedder.training.jobs import Job, Result
from recsys.events import Events
from recsys.models.ridge import fill_in
from recsys.problem import Problem, Task
from recsys.serving.factors import recent_first
from recsys.settings import Item2vecSettings


def fit(job: Job[Task[Item2vecSettings]], progress: Progress) -> Result:
    problem, settings = Problem(job), job.settings.recommender
    events, epochs = problem.events, max(1, min(settings.epochs, settings.max_events // len(problem.events)))
    # With more workers, the same seed would give other vectors.
    model = Word2Vec(
        vector_size=settings.size,
        sg=int(settings.skip_gram),
        window=settings.window,
        negative=settings.negatives,
        ns_exponent=0.5,
        sample=0,
        min_count=1,
        seed=problem.seed,
        workers=1,
    )
    model.build_vocab_from_freq({str(item): int(count) for item, count in enumerate(problem.items.counts) if count})
    rates = np.linspace(0.05, 0.001, epochs + 1)
    for epoch in range(epochs):
        progress(job.name, epoch, epochs)
        sentences = _sentences(events, job.random(epoch))
        model.train(sentences, total_words=len(events), epochs=1, start_alpha=rates[epoch], end_alpha=rates[epoch + 1])
    progress(job.name, epochs, epochs)
    vectors = np.zeros((len(problem.items), settings.size), np.float32)
    vectors[list(map(int, model.wv.index_to_key))] = normalize(model.wv.vectors + model.syn1neg)
    # A guessed vector stays short. At full length it would be near everything, and crowd out the known items.
    items = fill_in(vectors, problem.items)
    return Result({"users": normalize(recent_first(events) @ items), "items": items}, {})


def _sentences(events: Events, random: np.random.Generator) -> list[list[str]]:
    words = np.arange(events.shape[1]).astype(str).astype(object)
    in_order = words[events.items[events.shuffled_in_baskets(random)]]
    cuts = np.union1d(np.flatnonzero(np.diff(events.users)) + 1, np.arange(0, len(events), MAX_WORDS_IN_BATCH))
    sentences = np.split(in_order, cuts[1:])
    return [sentences[n].tolist() for n in random.permutation(len(sentences))]
