"""The error that users see."""


class InputError(ValueError):
    """A file or argument cannot be used. The message names it, the cause and the remedy."""


ITEM_ERRORS = (InputError, MemoryError, OSError)
"""What fails one photograph of many. Anything else ends the run."""
