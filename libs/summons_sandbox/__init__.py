"""A bubblewrap sandbox with no network."""

from summons_sandbox.sandbox import Completed, Sandbox, why_unavailable

__all__ = ["Completed", "Sandbox", "why_unavailable"]
