"""The errors that every reader raises."""

from ..models.errors import UserError


class CorpusError(UserError):
    """Input is missing, damaged or not in the expected format."""


class UnreadableError(CorpusError):
    """A file is damaged or beyond a limit. No option helps, so a command reports it and goes on to the next."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(place, problem)
        self.place, self.problem = place, problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"
