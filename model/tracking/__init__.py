"""The parts of a tracking loop, each with its own typed state."""
