"""What a sandbox can see and use, as a bubblewrap command line."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from summons_core import limits
from summons_core.errors import FixSetup

WORK = "/work"
# The system's Python under another name, so that an agent's `pkill python` spares our programs.
INTERPRETER = "/run/summons/interpreter"
NOBODY = 65534

_HELPER = "/run/summons/helper"
_HOME = "/home/agent"
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
_ENVIRONMENT = {"PATH": _PATH, "HOME": _HOME, "USER": "agent", "LANG": "C.UTF-8", "TERM": "dumb"}
_FILES = {
    _HELPER: Path(__file__).with_name("helper.py").read_text(),
    "/etc/passwd": f"agent:x:1000:1000::{_HOME}:/bin/bash\nnobody:x:{NOBODY}:{NOBODY}::/:\n",
    "/etc/group": f"agent:x:1000:\nnogroup:x:{NOBODY}:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "/etc/gitconfig": "[user]\nname = Agent\nemail = agent@sandbox\n[init]\ndefaultBranch = main\n",
}
_HOST_ETC = ("alternatives", "fonts", "ld.so.cache", "mime.types", "os-release", "ssl/certs")
_SYSTEM_FOLDERS = {"local", "bin", "sbin", "include", "lib", "lib64", "libexec", "share"}
_RESOURCE_LIMITS = {
    "RLIMIT_NPROC": limits.SANDBOX_PROCESSES,
    # Not RLIMIT_AS: runtimes such as Node reserve far more address space than they use.
    "RLIMIT_DATA": limits.SANDBOX_PROCESS_MEMORY_BYTES,
    "RLIMIT_FSIZE": limits.SANDBOX_FILE_BYTES,
    "RLIMIT_CORE": 0,
}


def command_line(folder: Path, descriptor_of: Callable[[str], int]) -> list[str]:
    """Starts the helper over `folder`, and prints bubblewrap's account of it as JSON."""
    if os.geteuid() == 0:
        launcher, source = _as_nobody(folder), "/tmp"
    else:
        launcher, source = [], str(folder)
    line = [*launcher, _program("bwrap", "bubblewrap", os.environ.get("PATH")), "--info-fd", "1"]
    line += ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    line += ["--die-with-parent", "--new-session", "--clearenv"]
    line += ["--uid", "1000", "--gid", "1000", "--hostname", "sandbox"]
    for name, value in _ENVIRONMENT.items():
        line += ["--setenv", name, value]
    line += _system_mounts(folder)
    for path, text in _FILES.items():
        line += ["--file", str(descriptor_of(text)), path]
    line += ["--symlink", _program("python3", "python3", "/usr/bin:/usr/local/bin"), INTERPRETER]
    line += ["--proc", "/proc", "--dev", "/dev"]
    for path in ("/tmp", "/dev/shm", _HOME):
        line += ["--size", str(limits.SANDBOX_TEMPORARY_BYTES), "--tmpfs", path]
    line += ["--bind", source, WORK, "--chdir", WORK, "--remount-ro", "/dev", "--remount-ro", "/"]
    return [*line, INTERPRETER, "-IS", _HELPER, json.dumps(_RESOURCE_LIMITS)]


def _as_nobody(folder: Path) -> list[str]:
    # Even without capabilities, root owns the host's device nodes and is exempt from process
    # limits. The folder may lie where only root can pass, so it is first mounted within reach,
    # in a mount namespace that nothing else sees.
    expose = f'{_program("mount", "mount")} --no-mtab --bind "$0" /tmp && exec "$@"'
    return [
        *(_program("unshare", "util-linux"), "--mount", "/bin/sh", "-c", expose, str(folder)),
        *(_program("setpriv", "util-linux"), f"--reuid={NOBODY}", f"--regid={NOBODY}"),
        "--clear-groups",
    ]


def _system_mounts(folder: Path) -> Iterator[str]:
    yield from ("--ro-bind", "/usr", "/usr")
    for path in map(Path, ("/bin", "/sbin", "/lib", "/lib64")):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        else:
            yield from ("--ro-bind-try", str(path), str(path))
    for name in _HOST_ETC:
        yield from ("--ro-bind-try", f"/etc/{name}", f"/etc/{name}")
    private = (folder, Path(sys.prefix), Path("/usr/src"), Path("/usr/local/etc"))
    for hidden in set(filter(None, map(_installation_under_usr, private))):
        yield from ("--tmpfs", str(hidden), "--remount-ro", str(hidden))


def _installation_under_usr(path: Path) -> Path | None:
    """The topmost folder around `path` that is under /usr and is not one of the system's."""
    path = path.resolve()
    if not (path.is_relative_to("/usr") and path.is_dir()):
        return None
    downwards = [*reversed(path.parents), path][2:]
    return next((each for each in downwards if each.name not in _SYSTEM_FOLDERS), None)


def _program(name: str, package: str, search: str | None = _PATH) -> str:
    found = shutil.which(name, path=search)
    if found is None:
        raise FixSetup(f"The sandbox needs {name}: install the system's {package} package.")
    return found
