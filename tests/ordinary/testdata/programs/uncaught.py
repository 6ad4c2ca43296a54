import atexit
import sys

sys.stderr = sys.stdout


class Finalized:
    def __del__(self):
        print("finalized")


def fail():
    try:
        {}["key"]
    except KeyError as error:
        error.add_note("a note")
        raise ExceptionGroup("several", [ValueError(1), error]) from None


kept = Finalized()
atexit.register(lambda: print(sys.last_type, repr(sys.last_value), sys.last_traceback.tb_lineno))
fail()
