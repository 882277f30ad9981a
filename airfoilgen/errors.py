"""The errors a user can cause. The command line prints them as one line."""


class InputError(ValueError):
    """An option, setting or file cannot be used. The message names the cause."""
