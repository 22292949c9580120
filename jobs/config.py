"""Hydra overrides to checked settings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any, TypeVar

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from embedder.errors import InputError, quoted, suggestion
from embedder.settings import RECIPES, RunSettings, checked, within_limits
from jobs.settings import JobSettings, RecJobSettings
from recsys.settings import RECOMMENDERS, named_recommender

_GROUPS = ("recipe", "recommender", "logger", "runner")
S = TypeVar("S", bound=RunSettings)


def compose_settings(overrides: Sequence[str], kind: type[S]) -> S:
    if len(sweep(overrides)) > 1:
        raise InputError("A setting has several values. Give one, or add --multirun to `train` to try each.")
    _check_names(overrides, kind())
    store = ConfigStore.instance()
    store.store("settings", JobSettings)
    store.store("rec_settings", RecJobSettings)
    for group, presets in (("recipe", RECIPES), ("recommender", RECOMMENDERS)):
        for name, preset in presets.items():
            store.store(name, preset(), group=group)
    try:
        with initialize_config_module("conf", version_base="1.3"):
            settings: Any = OmegaConf.to_object(compose("rec" if kind is RecJobSettings else "config", list(overrides)))
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").partition("/")
        raise InputError(f"There is no {group} {quoted(name)}. {suggestion(name, error.options or ())}") from None
    except (HydraException, OmegaConfBaseException) as error:
        cause = " ".join(re.split(r"\n\s*(?:full_key|See http)", str(error.__cause__ or error))[0].split())
        raise InputError(f"Cannot apply {' '.join(overrides)}: {cause}.") from None
    if kind is JobSettings:
        return checked(settings)
    recommender = settings.recommender and within_limits(settings.recommender, "recommender")
    return replace(within_limits(settings), recommender=recommender)


def _check_names(overrides: Sequence[str], defaults: RunSettings) -> None:
    """Hydra would accept "+sede=1" as a new key, and its own advice for "sede=1" is to add the plus."""
    values = {key.lstrip("+"): value for key, _, value in (override.partition("=") for override in overrides)}
    if isinstance(defaults, RecJobSettings):
        if "recommender" in values:
            defaults.recommender = named_recommender(values["recommender"])
        elif key := next((key for key in values if key.startswith("recommender.")), None):
            raise InputError(f"{key} needs a recommender to belong to. Name one too, as in recommender=bayes_mf.")
    known = [*(group for group in _GROUPS if hasattr(defaults, group)), *_paths(asdict(defaults))]
    for key in values:
        if key not in known:
            by_ending = [path for path in known if path.endswith(f".{key}")]
            hint = f"Did you mean {' or '.join(by_ending)}?" if by_ending else suggestion(key, known)
            raise InputError(f"There is no setting {quoted(key)}. {hint}")


def sweep(overrides: Sequence[str]) -> list[list[str]]:
    """Every combination of the values in words such as seed=0,1 or seed=range(0,3)."""
    try:
        parsed = OverridesParser.create().parse_overrides(list(overrides))
        choices = [
            [f"{one.get_key_element()}={value}" for value in one.sweep_string_iterator()]
            if one.is_sweep_override()
            else [word]
            for word, one in zip(overrides, parsed, strict=True)
        ]
    except (HydraException, AssertionError) as error:
        raise InputError(f"Cannot apply {' '.join(overrides)}: {str(error).splitlines()[0]}.") from None
    return [list(trial) for trial in product(*choices)]


def _paths(settings: dict[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        yield from (f"{name}.{path}" for path in _paths(value)) if isinstance(value, dict) else [name]
