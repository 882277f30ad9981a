"""How the stages of the reader give up. The reader adds the file's name."""


class Refusal(Exception):
    """The cause for which a file cannot be read, and the line that shows it, counted from 1."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line


def printable(text: str, most: int = 120) -> str:
    """Text from a file as one short line that is safe to show in a terminal."""
    text = text[: 4 * most]
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())[:most].rstrip()
