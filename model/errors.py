"""The one exception that stands for a user's mistake. The light runtime raises it too."""

from ultracker.runtime.errors import InputError

__all__ = ["InputError"]
