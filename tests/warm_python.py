"""A Python that has torch and the other libraries loaded already, since loading them is most of a test run's time.

A server imports them once, and forks for each program. A small executable stands in for `python`: it hands the
server its arguments, environment and streams, and exits as the program does. Nothing of seann is loaded beforehand.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

LIBRARIES = [
    *("torch", "torchvision", "torch.fx.experimental.symbolic_shapes", "captum.attr"),
    *("transformers.modeling_utils", "transformers.models.auto.modeling_auto", "transformers.processing_utils"),
    *("pandas", "scipy.stats", "sklearn.ensemble", "sklearn.linear_model", "matplotlib.backends.backend_pdf"),
    *("snakemake.cli", "snakemake.workflow", "snakemake.script", "pydantic.main"),
    *("skops.io", "nbformat", "requests", "smart_open", "docutils.core", "bs4", "pillow_heif"),
]
STAND_IN = """#!{python} -IS
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv, os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(int(server.recv(8) or 1))
"""


@cache
def executable():
    """The stand-in's path. Its server lasts as long as this process."""
    folder = tempfile.TemporaryDirectory()
    address, stand_in = f"{folder.name}/socket", Path(folder.name, "python")
    stand_in.write_text(STAND_IN.format(python=sys.executable, address=address))
    stand_in.chmod(0o700)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")  # threads don't survive a fork
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen([sys.executable, "-P", __file__], stdin=listener, env=environment)
    atexit.register(folder.cleanup)
    atexit.register(server.kill)
    return str(stand_in)


def serve():
    listener = socket.socket(fileno=os.dup(0))
    for name in LIBRARIES:
        import_module(name)
    gc.freeze()  # else each fork would search, and so copy, all their objects
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for the forks
    while True:
        with listener.accept()[0] as client:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                status = run(take_over(client))
                client.sendall(str(status).encode())
                os._exit(0)


def take_over(client):
    """Become the client's process. Returns its arguments."""
    for own, theirs in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(theirs, own)
        os.close(theirs)
    (sys.executable, *arguments), folder, environment = json.loads(client.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    return [argument for argument in arguments if argument != "-P"]


def run(arguments):
    """As `python -m module …` or `python script …` would. Returns the exit status."""
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    try:
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        if not isinstance(end.code, str):
            return int(end.code or 0)
        print(end.code, file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    serve()
