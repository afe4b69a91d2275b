class Base: ...


class Add(Base): ...


OPS = {"Add": Add}


def register(name, aliases=None, since=None, domain=None): ...


@register("Pad", aliases=["FusedPad"], since=11)
def pad(node):
    assert node.mode == 0, "only zeros are supported"


def run(node):
    if node.kind == "Relu":
        return node
