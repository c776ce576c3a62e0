"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause."""
