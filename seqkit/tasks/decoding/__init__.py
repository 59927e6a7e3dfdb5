"""From a network's token probabilities to text."""
