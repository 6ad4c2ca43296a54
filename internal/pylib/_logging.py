"""Sends the root logger's records to a Go slog.Handler."""

import logging

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STANDARD = {*vars(logging.LogRecord("", 0, "", 0, "", None, None)), "message", "asctime"}
PLAIN = logging.Formatter()


def text(value: object) -> str:
    """Return what Go will take as a string."""
    string = str(value)
    return string if string.isascii() else string.encode("utf-8", "backslashreplace").decode()


class SlogHandler(logging.Handler):
    def __init__(self, go: "dict[str, Any]") -> None:
        super().__init__()
        self.enabled, self.send, self.check = go["enabled"], go["handle"], go["check"]
        self.root_level = logging.root.level

    def handle(self, record: logging.LogRecord) -> bool:
        # Without the base class's lock, which slog has no need of and a cancellation could strand.
        kept = self.filter(record)
        if kept:
            self.emit(kept if isinstance(kept, logging.LogRecord) else record)
        return bool(kept)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            enabled = self.enabled(record.levelno)
            if enabled:
                self.send(
                    record.levelno,
                    round(record.created * 1e6),
                    text(record.getMessage()),
                    text(record.name),
                    text(record.pathname),
                    text(record.funcName),
                    record.lineno or 0,
                    self.attributes(record),
                )
            elif enabled is None and (last := logging.lastResort) and record.levelno >= last.level:
                last.handle(record)  # the main interpreter has outlived the logger
        except Exception:
            self.handleError(record)

    def attributes(self, record: logging.LogRecord) -> dict[str, object]:
        fields, found = vars(record), {}
        if not STANDARD.issuperset(fields):
            found = {text(k): self.portable(v) for k, v in fields.items() if k not in STANDARD}
        if record.exc_info and record.exc_info[0]:
            found["exception"] = text(PLAIN.formatException(record.exc_info))
        elif record.exc_text:
            found["exception"] = text(record.exc_text)
        if record.stack_info:
            found["stack"] = text(record.stack_info)
        return found

    def portable(self, value: object) -> object:
        if type(value) is str:
            return text(value)
        if value is None or type(value) in (int, bool):
            return value
        try:
            self.check(value)
        except Exception:
            try:
                return text(repr(value))
            except Exception:
                return text(object.__repr__(value))
        return value


def attach(go: "dict[str, Any]") -> None:
    logging.root.addHandler(SlogHandler(go))
    # What slog would discard then stops at Python's own check, before there is a record.
    levels = range(1, logging.WARNING)
    logging.root.setLevel(next(filter(go["enabled"], levels), logging.WARNING))


def detach() -> None:
    for handler in logging.root.handlers[:]:
        if isinstance(handler, SlogHandler):
            logging.root.removeHandler(handler)
            logging.root.setLevel(handler.root_level)
