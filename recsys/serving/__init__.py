"""From a trained recommender's arrays to scores and lists."""
