import os
import signal
import subprocess
import sys
import tempfile

print(subprocess.run(["tr", "a-z", "A-Z"], input="piped", capture_output=True, text=True))
print(len(subprocess.check_output("cat", input=bytes(1 << 20))))
print(subprocess.check_output([sys.executable, "-c", "import sys; print(sys.version, sys.prefix)"]))

with tempfile.TemporaryDirectory() as directory:
    print(os.path.samefile(subprocess.check_output("pwd", cwd=directory).strip(), directory))

os.environ["GREETING"] = "inherited"
sys.stdout.flush()
subprocess.run("echo $GREETING", shell=True)
subprocess.run("echo to stderr >&2", shell=True, stderr=sys.stdout)
print(os.system("exit 3"), subprocess.call("kill -PIPE $$", shell=True))
print(subprocess.check_output("env | cut -d= -f1 | sort", shell=True))
print(subprocess.check_output(["ls", "/dev/fd"], close_fds=False).split())

try:
    subprocess.run(["sleep", "1000"], timeout=0.05)
except subprocess.TimeoutExpired as error:
    print(error.cmd)
try:
    subprocess.run(["no such program"])
except FileNotFoundError as error:
    print(error)

for number in signal.SIGINT, signal.SIGTERM:
    with subprocess.Popen(["sleep", "1000"], start_new_session=True) as sleeper:
        sleeper.send_signal(number)
        print(sleeper.wait())

with subprocess.Popen("true", stdin=subprocess.PIPE, bufsize=0) as gone:
    gone.wait()
    try:
        gone.stdin.write(b"late")
    except BrokenPipeError as error:
        print(error)
