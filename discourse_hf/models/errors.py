"""The error for a mistake that the user can mend."""


class UserError(ValueError):
    """The input, an option or a setting is wrong, and the message says how to mend it.

    The command line prints it as one message. Any other `ValueError` is our fault, and keeps its traceback.
    """
