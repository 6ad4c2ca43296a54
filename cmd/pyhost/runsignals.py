"""Gives a process the signal actions that python has. Only the main thread can."""

import _signal  # type: ignore[import-not-found]
import sys

# Go needs these, or they cannot be changed, and by default none of them ends a process.
LEFT_ALONE = "KILL", "STOP", "URG", "CONT", "CHLD", "WINCH"
FAULTS = "SEGV", "BUS", "FPE", "ILL", "ABRT"


def numbers(names: tuple[str, ...]) -> set[int]:
    return {getattr(_signal, "SIG" + name) for name in names}


def take_over(program_is_here: bool) -> None:
    actions = dict.fromkeys(_signal.valid_signals() - numbers(LEFT_ALONE), _signal.SIG_DFL)
    actions[_signal.SIGPIPE] = actions[_signal.SIGXFSZ] = _signal.SIG_IGN
    actions[_signal.SIGINT] = _signal.default_int_handler
    if not program_is_here:
        del actions[_signal.SIGINT]  # Go passes it on to the subinterpreter
    if (faulthandler := sys.modules.get("faulthandler")) and faulthandler.is_enabled():
        for number in numbers(FAULTS):
            del actions[number]
        if not program_is_here:
            faulthandler.enable(2)  # it has a file object, which a subinterpreter must not free
    for number, action in actions.items():
        if _signal.getsignal(number) == _signal.SIG_DFL:  # nohup's choice stands
            _signal.signal(number, action)
