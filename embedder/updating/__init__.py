"""Changes to a trained model's catalog."""
