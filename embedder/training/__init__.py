"""The stages of a training run, and the pipeline that orders them."""
