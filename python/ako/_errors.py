class Error(RuntimeError):
    """Whatever ako could not do. The message says why, and what to do."""


class InputError(Error, ValueError):
    """A call, a spec or a file that ako does not take."""


class NotTunedError(Error):
    """No decision serves the call, and none could be made."""


BY_STATUS = (Error, Error, InputError, Error, Error, Error, InputError, NotTunedError)
