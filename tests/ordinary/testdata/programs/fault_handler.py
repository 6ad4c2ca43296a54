import faulthandler
import os
import signal
import sys

faulthandler.enable()
print(faulthandler.is_enabled(), flush=True)
faulthandler.dump_traceback(sys.stdout, all_threads=False)

read, write = os.pipe()
faulthandler.dump_traceback_later(0.03, file=write)
print(os.read(read, len("Timeout")))
faulthandler.cancel_dump_traceback_later()
print(faulthandler.disable(), faulthandler.is_enabled())

# All of this is still on when the program ends.
log = open(os.devnull, "w")
faulthandler.enable(log)
faulthandler.register(signal.SIGUSR1, log)
faulthandler.dump_traceback_later(1000, file=log)
