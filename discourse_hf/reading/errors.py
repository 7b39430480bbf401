"""This module defines the errors that every reader raises."""

from ..models.errors import UserError


class CorpusError(UserError):
    """The error for input that is missing, damaged or not in the expected format."""


class UnreadableError(CorpusError):
    """The error for a file that is damaged or beyond a limit.

    No option helps, so a command reports the file and goes on to the next.
    """

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(place, problem)
        self.place, self.problem = place, problem

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}"
