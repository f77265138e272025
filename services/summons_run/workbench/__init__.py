"""A run's work folder: its checkouts, its sandbox, and snapshots that outlive the disk."""

from summons_run.workbench.workbench import Snapshot, Workbench

__all__ = ["Snapshot", "Workbench"]
