"""Structured logs on standard error: JSON lines, or colours on a terminal. Never a secret."""

import logging
import sys

import structlog

from summons_core.secret import Redactor


class _Formatter(structlog.stdlib.ProcessorFormatter):
    redact = Redactor()

    def format(self, record: logging.LogRecord) -> str:
        return _Formatter.redact(super().format(record))


def hide_secrets(redact: Redactor) -> None:
    _Formatter.redact = redact


def configure_logs(level: int) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("summons"),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
    renderer = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(processor=renderer, foreign_pre_chain=shared))
    # Libraries log URLs and payloads below the warning level.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("summons").setLevel(level)
    logging.captureWarnings(True)
