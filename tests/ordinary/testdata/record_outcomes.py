"""A pytest plugin that writes each test's outcome to $OUTCOMES, as a line of JSON."""

import json
import os

PATH, PID = os.environ["OUTCOMES"], os.getpid()


def pytest_runtest_logreport(report):
    if os.getpid() == PID and (report.when == "call" or not report.passed):
        record = {"Test": report.nodeid, "Outcome": report.outcome, "Why": report.longreprtext}
        with open(PATH, "a") as file:
            print(json.dumps(record), file=file)
