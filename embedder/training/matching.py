"""The stage behind the `match` space: counting how rare each term is."""

from collections.abc import Iterator
from dataclasses import asdict

from embedder.progress import Progress
from embedder.settings import MatchSettings
from embedder.text.fingerprints import Fingerprinter, FingerprintShape
from embedder.text.terms import Terms, terms_of
from embedder.text.tokeniser import tokenise
from embedder.training.jobs import Job, Result

_TITLES_AT_ONCE = 10_000


def count_terms(job: Job[MatchSettings], progress: Progress) -> Result:
    titles, settings = job.sample()["title"], job.settings

    def parts() -> Iterator[Terms]:
        for start in range(0, len(titles), _TITLES_AT_ONCE):
            progress(job.name, start, len(titles))
            yield terms_of(tokenise(titles.slice(start, _TITLES_AT_ONCE)))

    fingerprinter = Fingerprinter.fit(parts(), len(titles), settings.max_terms)
    progress(job.name, len(titles), len(titles))
    shape = FingerprintShape(settings.size, settings.idf_power, settings.digit_weight)
    return Result(vars(fingerprinter), {"shape": asdict(shape)})
