"""The recommenders that train a network, as LightningModules."""
