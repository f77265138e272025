"""Encrypts what must not be readable in the database or its dumps."""

import base64
import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from summons_core.errors import FixSetup
from summons_core.secret import Secret

_NONCE_BYTES = 12
_SHORTEST_KEY = 32


class Sealer:
    """A sealed value is a nonce followed by AES-256-GCM ciphertext, bound to its label."""

    def __init__(self, key: str) -> None:
        if len(key) < _SHORTEST_KEY:
            raise FixSetup(
                f"SUMMONS_KEY needs at least {_SHORTEST_KEY} random characters; "
                "make one with `openssl rand -hex 32`."
            )
        self._key = key.encode()
        self._cipher = AESGCM(self._derive("seal"))

    def seal(self, label: str, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, label.encode())

    def open(self, label: str, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(
                sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], label.encode()
            )
        except InvalidTag:
            raise FixSetup(
                "This is not the key that the database was sealed with; "
                "restore SUMMONS_KEY, or the key file in the data folder."
            ) from None

    def token(self, label: str) -> Secret:
        """A URL token that is the same on every start."""
        return Secret(base64.urlsafe_b64encode(self._derive(f"token/{label}")[:24]).decode())

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self._key, purpose.encode(), "sha256")
