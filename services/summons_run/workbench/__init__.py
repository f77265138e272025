"""A run's work folder: its checkouts, its sandbox, and snapshots that outlive the disk."""

from summons_run.workbench.workbench import Snapshot, Workbench, remove_folder

__all__ = ["Snapshot", "Workbench", "remove_folder"]
