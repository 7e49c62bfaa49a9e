"""A worker seldom collects cycles, so whatever holds samples must not be left in one."""


def drop_tracebacks(error: BaseException | None) -> None:
    """For an error that has been dealt with. Its frames hold the request, and the error itself."""
    while error is not None:
        error.__traceback__, error = None, error.__context__
