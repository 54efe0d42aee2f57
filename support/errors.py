"""The one exception that users are meant to read."""


class NotelakeError(Exception):
    """Bad input or a refused request. The message says what was wrong and what to do."""
