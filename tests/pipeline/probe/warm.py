"""Forks commands from a server that has imported the slow libraries, which are most of a small stage's time.

`hand_over` runs as each Python process of a test starts. If that is a stage, `layoutloop`, `dvc`, torchrun or a pool's
worker, a fork of the server takes its arguments, environment and open files, and the process ends as the fork does.
A fork whose PYTHONPATH names another copy of layoutloop imports that one. All this needs Linux.
"""

import json
import os
import socket
import sys
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

# Without SERVE_ALL in the environment, only DVC's commands that run no stage are served.
ADDRESS, SERVE_ALL = "PROBE_WARM", "PROBE_WARM_ALL"

_SERVED = ("layoutloop", "dvc", "torch.distributed.run", "layoutloop.flows.experiments", "layoutloop.flows.warm")
_DVC = """
    psutil dvc.cli dvc.cli.parser dvc.repo dvc.repo.index dvc.repo.reproduce dvc.repo.status dvc.scm dvc.parsing
    dvc.cachemgr dvc.data_cloud dvc.lock dvc.api scmrepo.git.backend.pygit2 dulwich.porcelain
    networkx pydot rich.console
"""
_OURS = "layoutloop.cli.main layoutloop.cli.status layoutloop.scaffold.workspace"
_MODELS = """
    torch._dynamo torch.distributed.run accelerate dvclive xgboost matplotlib.figure great_expectations
    layoutloop.alignment.generator layoutloop.alignment.diffusion layoutloop.generator.training
    layoutloop.evaluator.training layoutloop.vlm.backbone layoutloop.designer.designer
"""
_WITHOUT_MODELS = ("init", "status", "labels", "convert", "metrics", "compare", "run", "--help")
# Python or a library reads these as it starts, so a process that has other values than the server runs on its own.
_READ_AT_START = ("HF_", "HOME", "XDG_", "LANG", "LC_", "PYTHONIOENCODING", "PYTHONUTF8", "PYTHONHASHSEED")


def _command():
    """Without the interpreter and its flags. None for a program that is not served."""
    words = list(dropwhile(lambda word: word in ("-u", "-B"), sys.orig_argv[1:])) or [""]
    name = words[1] if words[0] == "-m" else Path(words[0]).name
    if SERVE_ALL not in os.environ:
        return words if name == "dvc" and "repro" not in words else None
    is_served = name in _SERVED or name.startswith("layoutloop.tasks.") or words[-1] == "--multiprocessing-fork"
    return words if is_served else None


def _setting():
    return [sys.prefix, {name: value for name, value in os.environ.items() if name.startswith(_READ_AT_START)}]


def hand_over():
    if not (command := _command()) or os.isatty(1) or "LAYOUTLOOP_STANDBY" in os.environ:
        return
    files = [int(path.name) for path in Path("/proc/self/fd").iterdir() if path.exists()]
    request = {"command": command, "argv": sys.orig_argv, "files": files, "path": sys.path, "setting": _setting()}
    request |= {"cwd": str(Path.cwd()), "environment": dict(os.environ), "umask": os.umask(0), "pid": os.getpid()}
    os.umask(request["umask"])
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(os.environ[ADDRESS])
        socket.send_fds(server, [json.dumps(request).encode()], files)
        status = json.loads(server.recv(16))
    if status is None:
        return
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status)


def _import_for(command):
    import gc
    from importlib import import_module

    program, first = (*(Path(word).name for word in command), "")[:2]
    names = _DVC if "dvc" in (program, first) else _OURS if first in _WITHOUT_MODELS else _OURS + _MODELS
    if Path("/dev/nvidiactl").exists():  # an import may start CUDA, which no fork could then use
        names = names.removesuffix(_MODELS)
    gc.disable()
    for name in names.split():
        import_module(name)
    if names != _DVC:
        import_module("layoutloop.tasks.stage").all_stages()
    gc.freeze()
    gc.enable()


def _parse_params_once():
    """DVC parses params.yaml again for each stage, which is most of the time of `dvc status`."""
    from copy import deepcopy
    from functools import cache

    if yaml := sys.modules.get("dvc.utils.serialize._yaml"):
        parse, parsed = yaml.parse_yaml, cache(yaml.parse_yaml)
        yaml.parse_yaml = lambda text, path, typ="safe": (
            deepcopy(parsed(text, path)) if typ == "safe" else parse(text, path, typ)
        )


def _forget_other_source():
    from importlib.machinery import PathFinder

    if "layoutloop" in sys.modules and PathFinder.find_spec("layoutloop").origin != sys.modules["layoutloop"].__file__:
        for name in [name for name in sys.modules if name.partition(".")[0] == "layoutloop"]:
            del sys.modules[name]


def serve(listener):
    """Until its standard input closes."""
    from select import select

    setting = _setting()
    while listener in select([listener, 0], [], [])[0]:
        client, _ = listener.accept()
        message, files, *_ = socket.recv_fds(client, 2**18, 64)
        if message and (request := json.loads(message))["setting"] == setting:
            _import_for(request["command"])
            if not os.fork():
                listener.close()
                _watch(client, request, files)
        elif message:
            client.send(b"null")
        for file in (client.detach(), *files):
            os.close(file)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ChildProcessError):  # which also counts their CPU time as the tests'
        while True:
            os.wait()


def _watch(client, request, files):
    """Tells the client how its fork ended, or kills the fork if the client ends first."""
    import signal
    from select import select

    ended, ending = os.pipe()
    signal.signal(signal.SIGCHLD, lambda *_: os.write(ending, b"."))
    if not (fork := os.fork()):
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for file in (client.detach(), ended, ending):
            os.close(file)
        _run(request, files)
    for file in files:
        os.close(file)
    if ended not in select([client, ended, 0], [], [])[0]:
        os.killpg(fork, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    with suppress(OSError):
        client.send(str(status).encode())
    os._exit(0)


def _become(request, files):
    import fcntl

    os.setpgid(0, 0)
    spare = [fcntl.fcntl(file, fcntl.F_DUPFD, max(request["files"]) + 1) for file in files]
    for file in files:
        os.close(file)
    for file, number in zip(spare, request["files"], strict=True):
        os.dup2(file, number)
        os.close(file)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.orig_argv, sys.path[:] = request["argv"], request["path"]
    sys.stdout.reconfigure(line_buffering="PYTHONUNBUFFERED" in os.environ or request["argv"][1] == "-u")


def _take_place_of(stand_in):
    """A stage reads the command line of the DVC above it, and a worker ends with its parent."""
    import psutil

    fork, ppid, cmdline, getppid = os.getpid(), psutil.Process.ppid, psutil.Process.cmdline, os.getppid
    commands = json.loads(os.environ.get("PROBE_FORKS", "{}")) | {str(fork): sys.orig_argv}
    os.environ["PROBE_FORKS"] = json.dumps(commands)
    psutil.Process.cmdline = lambda process: commands.get(str(process.pid)) or cmdline(process)
    psutil.Process.ppid = lambda process: ppid(psutil.Process(stand_in) if process.pid == fork else process)
    os.getppid = lambda: psutil.Process().ppid() if os.getpid() == fork else getppid()


def _run(request, files):
    """It ends as the interpreter would, but without the seconds that unloading torch takes."""
    import atexit
    import runpy
    import threading
    import traceback
    from types import ModuleType

    status = 0
    try:
        _become(request, files)
        _take_place_of(request["pid"])
        _forget_other_source()
        _parse_params_once()
        runpy.run_path(str(Path(__file__).with_name("sitecustomize.py")))["watch"]()
        first, *arguments = request["command"]
        if first == "-m":
            sys.argv = arguments
            if arguments[0].startswith("layoutloop."):  # or runpy warns that it is imported already
                sys.modules.pop(arguments[0], None)
            runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
        elif first == "-c":
            sys.argv = [first, *arguments[1:]]
            sys.modules["__main__"] = ModuleType("__main__")
            exec(arguments[0], vars(sys.modules["__main__"]))
        else:
            sys.argv = request["command"]
            runpy.run_path(first, run_name="__main__")
    except SystemExit as end:
        status = end.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    try:
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
