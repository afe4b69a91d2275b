from os import sep as sep

LIMIT = 1


class Model(dict):
    size = 0

    @classmethod
    def load(cls, path, *, side="left: a"): ...


def __getattr__(name): ...
