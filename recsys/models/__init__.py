"""The recommenders that need no network. Each `fit` is a stage that any runner can run."""
