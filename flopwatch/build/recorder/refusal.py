"""What ends a recording."""


class Unrecordable(BaseException):
    """The launcher does something that a recipe cannot hold. No `except Exception` of its own may swallow this."""


class FoundWrong(BaseException):
    """The emulator met a fault in a kernel whose result the host reads."""
