"""Report the version, then run the probe in argv[2] if it is the series in argv[1].

Every Python back to 2.7 must be able to parse this file, so it has no
annotations. It imports only sys, because before 3.11 nothing keeps the working
directory off sys.path.
"""

import sys

name = sys.implementation.name if hasattr(sys, "implementation") else "cpython"
version = ".".join(map(str, sys.version_info[:3]))
sys.stdout.write("\0implementation=" + name + "\0version=" + version + "\0")
sys.stdout.flush()
if name == "cpython" and version.startswith(sys.argv[1] + "."):
    exec(sys.argv[2])
