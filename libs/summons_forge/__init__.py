"""Git mirrors and the forges that host them."""

from summons_forge.mirrors import Mirror, Mirrors
from summons_forge.visibility import is_public

__all__ = ["Mirror", "Mirrors", "is_public"]
