from __future__ import annotations


class Error(Exception):
    """Only an InvalidError says that the file is at fault. The message may hold text from the file."""

    __module__ = "conform"


class InvalidError(Error, ValueError):
    """The file is damaged, or breaks its spec. `conform.check` tells more."""

    __module__ = "conform"
    clause: str | None = None  # such as "p64.header.page-size"
    error_class: str | None = None  # such as "Bounds"


class UnsupportedError(Error):
    """The file may be sound, but this cannot be done with it."""

    __module__ = "conform"


class UsageError(Error, ValueError):
    """An argument is wrong."""

    __module__ = "conform"


class FileError(Error, OSError):
    """The file cannot be read. (One that is not there raises FileNotFoundError.)"""

    __module__ = "conform"


class LimitError(Error):
    """The file is too large to check."""

    __module__ = "conform"


class AssumptionWarning(UserWarning):
    """The forward pass had to guess a setting that the file does not state."""

    __module__ = "conform"
