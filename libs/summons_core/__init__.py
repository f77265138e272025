"""The types that every service shares. No I/O."""
