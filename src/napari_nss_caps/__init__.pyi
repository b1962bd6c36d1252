from .core.errors import InputError as InputError

__version__: str
