"""What a model's vectors are worth on a team's own labels."""
