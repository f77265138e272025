"""Streams, ordered consumers and request-reply on NATS."""
