"""The errors that users see."""


def needs_extra(name: str) -> str:
    return f"it needs the {name} extra. Run `pip install '.[{name}]'` in the checkout."


class InputError(Exception):
    """Something that the user gave cannot be used. The message is one line: the input, the cause and the way out."""


class NotFoundError(InputError):
    pass


class ConflictError(InputError):
    """It does not fit what has happened meanwhile, or what is there already."""


class FullError(InputError):
    """A stated limit is reached, for now."""


class UnreachableError(FullError):
    """A worker does not answer."""
