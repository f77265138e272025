"""Scopes: `a` is only a, `a/*` its children, `a/**` itself and all below, `**` everything."""

EVERYWHERE = "**"


def scopes_covering(scope: str) -> list[str]:
    """Every scope that takes in all of `scope`, which may be a plain folder."""
    segments = scope.split("/")
    wider = ["/".join([*segments[:depth], "**"]) for depth in range(len(segments))]
    if segments[-1] == "**":
        return wider
    if segments[-1] == "*":
        return [*wider, scope]
    return [*wider, scope, f"{scope}/**", "/".join([*segments[:-1], "*"])]


def scope_covers(scope: str, other: str) -> bool:
    return scope in scopes_covering(other)


def scopes_overlap(one: str, other: str) -> bool:
    """`a/*` and `a/b/**` share the folder a/b, though neither covers the other."""
    return any(
        scope_covers(outer, inner.removesuffix("/**"))
        for outer, inner in ((one, other), (other, one))
    )


def is_within(folder: str, ancestor: str) -> bool:
    return f"{folder}/".startswith(f"{ancestor}/")
