"""This module defines the error for a mistake that the user can fix."""


class UserError(ValueError):
    """An error in the input, an option or a setting, whose message says how to fix it.

    The command line prints it as one message. Any other `ValueError` is our fault, and keeps its traceback.
    """
