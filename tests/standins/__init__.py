"""Loopback stand-ins for chat platforms, hosted forges and the model."""
