"""Brings the schema up to date. A released migration file never changes."""

from importlib.resources import files

from summons_store.store import Store, store_errors


async def migrate(store: Store) -> None:
    """Safe to race: every service calls it as it starts."""
    scripts = sorted((files("summons_store") / "migrations").iterdir(), key=lambda file: file.name)
    with store_errors():
        async with store.pool.acquire() as connection, connection.transaction():
            await connection.execute(
                "SELECT pg_advisory_xact_lock(hashtextextended('migrations', 0));"
                "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY)"
            )
            applied = {row["name"] for row in await connection.fetch("SELECT name FROM migrations")}
            for script in scripts:
                if script.name not in applied:
                    await connection.execute(script.read_text("utf-8"))
                    await connection.execute("INSERT INTO migrations VALUES ($1)", script.name)
