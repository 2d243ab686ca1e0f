"""The errors that users are shown as one message."""


class SvmfleetError(Exception):
    """A failure whose message names its cause. The CLI exits with status 1."""


class InputError(SvmfleetError, ValueError):
    """Bad data or options. The CLI exits with status 2."""


class Question(InputError):
    """Input that can be understood in several ways. One option settles it, and a page can ask for that."""

    def __init__(self, message: str, option: str = "", choices: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.option = option  # as Python and job files spell it, such as "header_row"
        self.choices = choices  # values of the option; empty where they are not known
