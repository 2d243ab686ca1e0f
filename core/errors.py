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


class TargetError(InputError):
    """A fault in one target, which the core knows by its number and a caller may know by its name."""

    def __init__(self, wording: str, target: int) -> None:
        super().__init__(wording, target)
        self.wording = wording  # with {} for the target
        self.target = target  # from 0

    def __str__(self) -> str:
        return self.wording.format(self.target + 1)


class NoModel(SvmfleetError):
    """A search ran to its end, and none of its candidates gave a model."""
