"""Errors whose message is the whole story: the commands print them without a traceback."""


class FbetacutError(Exception):
    """Root of every error that fbetacut raises on purpose."""


class InputError(FbetacutError, ValueError):
    """Data, settings or arguments that the user has to mend."""


class MissingLibraryError(InputError, ImportError):
    """A system library that the user has to install."""


class ServiceError(FbetacutError):
    """A server or a store that cannot be reached, started or written."""


class OutageError(ServiceError):
    """A server that has been waited for already, so that retrying would only delay the news."""
