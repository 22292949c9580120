from importlib.resources import files

import pytest

from embedder import InputError
from embedder.settings import RECIPES
from jobs.config import compose_settings
from jobs.settings import JobSettings, RecJobSettings
from recsys.settings import RECOMMENDERS, name_of

OVERLAYS = [f"{group}={path.name[:-5]}" for group in ("logger", "runner") for path in (files("conf") / group).iterdir()]


def test_hydra_gives_the_librarys_own_defaults():
    assert compose_settings([], JobSettings) == JobSettings()
    for name, recipe in RECIPES.items():
        assert compose_settings([f"recipe={name}"], JobSettings).recipe == recipe()


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_overlay_composes(overlay):
    assert (compose_settings([overlay], JobSettings) == JobSettings()) == (overlay in ("logger=csv", "runner=local"))


def test_an_override_goes_on_top_of_a_recipe():
    settings = compose_settings(["recipe=paper", "recipe.encoder.tasks.sampling=joint", "seed=3"], JobSettings)
    assert (settings.recipe.encoder.tasks.sampling, settings.recipe.encoder.pooling, settings.seed) == (
        "joint",
        "last",
        3,
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sede=1", "Did you mean 'seed'"),
        ("+sede=1", "no setting 'sede'"),
        ("sampling=joint", "Did you mean recipe.encoder.tasks.sampling"),
        ("recipe=papr", "Did you mean 'paper'"),
        ("seed=one", "could not be converted to Integer"),
        ("seed=(", "Cannot apply"),
        ("recipe.encoder.pooling=max", "recipe.encoder.pooling"),
        ("recipe.words.schedule.batch_size=0", ">= 1"),
    ],
)
def test_a_misspelt_setting_is_an_error(override, message):
    with pytest.raises(InputError, match=message):
        compose_settings([override], JobSettings)


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_every_recommender_composes_and_keeps_its_name(name):
    settings = compose_settings([f"recommender={name}"], RecJobSettings).recommender
    assert (settings, name_of(settings)) == (RECOMMENDERS[name](), name)
