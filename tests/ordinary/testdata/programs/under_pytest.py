import logging
import os
import subprocess
import sys

import pytest


def test_capsys(capsys):
    print("out")
    assert capsys.readouterr().out == "out\n"


def test_capfd(capfd):
    os.write(1, b"raw\n")
    subprocess.run("echo child >&2", shell=True)
    assert capfd.readouterr() == ("raw\n", "child\n")


def test_chdir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NAME", "made")
    subprocess.run("touch $NAME", shell=True)
    assert os.listdir() == ["made"]


@pytest.mark.parametrize("n", [1, 2])
def test_only_one_passes(n):
    print("captured")
    logging.warning("logged")
    assert [n] == [1]


class Outcomes:
    def __init__(self):
        self.seen = []

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            self.seen.append((report.head_line, report.outcome, report.sections))


if __name__ == "__main__":
    for capture in "fd", "sys":
        outcomes = Outcomes()
        options = ["-qq", "--tb=short", "-pno:cacheprovider", f"--capture={capture}"]
        status = pytest.main([__file__, *options], [outcomes])
        print(outcomes.seen)
    sys.exit(status)
