"""Postgres: migrations, atomic commits and sealed resources."""
