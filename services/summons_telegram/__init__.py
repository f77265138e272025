"""The Telegram adapter."""

from summons_telegram.sdk import import_aiogram

import_aiogram()
