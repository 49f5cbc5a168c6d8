"""The error that users are meant to read."""


class InputError(Exception):
    """A file or setting cannot be used. The message names it and the cause, and is shown without a traceback."""


def cause_of(error: Exception) -> str:
    """An exception as one line for a table or the terminal."""
    if isinstance(error, EOFError) or "Empty or corrupt FITS" in str(error):
        return "the file is truncated or corrupt"
    if "No SIMPLE card" in str(error):
        return "the file is not FITS: it has no SIMPLE card"
    return " ".join(str(error).split()) or type(error).__name__
