"""The errors that users are shown as one message."""


class SvmfleetError(Exception):
    """A failure whose message names its cause. The CLI exits with status 1."""


class InputError(SvmfleetError, ValueError):
    """Bad data or options. The CLI exits with status 2."""
