"""The one exception that users are meant to see."""


class RelprobeError(Exception):
    """A fault in the user's input or settings, with a message that names the cause."""
