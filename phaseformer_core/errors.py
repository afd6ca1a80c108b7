"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the key and the fix."""
