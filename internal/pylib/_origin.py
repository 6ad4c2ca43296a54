"""Holds the Go error behind an exception."""


class Origin(list[object]):
    def __reduce__(self) -> tuple[type, tuple[()]]:
        return list, ()  # the error stays behind, and the exception can be pickled
