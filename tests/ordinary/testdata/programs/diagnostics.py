import doctest
import logging
import logging.handlers
import queue
import sys
import traceback
import unittest
import warnings

sys.stderr = sys.stdout


def double(n):
    """
    >>> double(2)
    5
    """
    return 2 * n


class Arithmetic(unittest.TestCase):
    def test_passes(self):
        with self.assertWarns(UserWarning), self.assertLogs():
            warnings.warn("expected", stacklevel=1)
            logging.error("expected")

    def test_fails(self):
        self.assertEqual(double(2), 5)


records = queue.Queue()
shape = "%(levelname)s %(processName)s %(threadName)s %(module)s:%(lineno)d %(message)s"
logging.basicConfig(format=shape, handlers=[logging.handlers.QueueHandler(records)])
with logging.handlers.QueueListener(records, logging.StreamHandler()):
    logging.warning("queued", stack_info=True)

warnings.warn("shown in __main__", DeprecationWarning, stacklevel=1)
warnings.warn("blames the caller", stacklevel=2)
traceback.print_stack()
print(sys._getframe().f_back)
print(doctest.testmod())

result = unittest.main(
    exit=False, testRunner=unittest.TextTestRunner(open("/dev/null", "w"))
).result
print(result, result.failures[0][1])
