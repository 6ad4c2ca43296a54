import contextlib
import mmap
import os
import pathlib
import shutil
import subprocess
import tempfile
import threading

start = os.getcwd()
with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
    pathlib.Path("tree").mkdir()
    pathlib.Path("tree/é.txt").write_text("text")
    shutil.unpack_archive(shutil.make_archive("archive", "gztar", "tree"), "copy")
    print(sorted(map(str, pathlib.Path().rglob("*"))), subprocess.check_output(["ls", "copy"]))
    with open("copy/é.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        print(mapped[:])

    mover = threading.Thread(target=os.chdir, args=["tree"])
    mover.start()
    mover.join()
    print(os.listdir())

    os.umask(0o027)
    pathlib.Path("masked").touch()
    print(oct(os.stat("masked").st_mode))
print(os.getcwd() == start, os.path.exists(directory))
