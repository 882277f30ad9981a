"""How the stages of the reader give up. The reader adds the file's name."""


class Refusal(Exception):
    """The cause for which a file cannot be read, and the line that shows it, counted from 1."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
