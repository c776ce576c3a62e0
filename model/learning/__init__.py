"""Learning from a film: mining pairs, augmenting them, the loss and the training step."""
