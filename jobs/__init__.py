"""A user's job of tracking: the boxes that they give, the passes over a clip, and the outputs."""
