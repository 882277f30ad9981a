"""The errors a user can cause. The command line prints them as one line."""


class InputError(ValueError):
    """An option, setting or file cannot be used. The message names the cause."""


def check_format(what: str, found: object, supported: int) -> None:
    if not isinstance(found, int) or found > supported:
        raise InputError(
            f"{what} has format version {found}, and this release reads up to {supported}; upgrade airfoilgen"
        )


class NotMetWarning(UserWarning):
    """Fewer designs meet the request than were asked for."""
