"""The errors that a user can cause and cure. Each message names the cause and the remedy."""


class PolysemeError(Exception):
    """Base of every error that Polyseme raises on purpose."""


class InputError(PolysemeError):
    """A file or an argument can't be used."""


class NotFoundError(PolysemeError):
    """The store has no such word, usage, view or period."""


class StoreError(PolysemeError):
    """The store is missing, damaged, too new, or held by another writer."""


class ModelError(PolysemeError):
    """The model can't be loaded, or is not the store's."""
