"""What every daemon stands on: connections, leases, the outbox, health and logs."""
