"""A Debian with only its base packages and python3-venv, in a folder, and an ordinary user who works in it.

It is made from this machine's files of those packages, which takes seconds. With HLIVE_TEST_DEBOOTSTRAP=1, debootstrap
makes it instead.
"""

import os
import re
import shutil
from pathlib import Path

from harness import run

USER = 1000
# The mounts end with the command, and are never seen outside it.
ENTER = f'mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc" && exec chroot --userspec={USER}:{USER} "$0" "$@"'


def can_enter():
    return os.geteuid() == 0 and run("unshare", "--mount", "true", status=None).returncode == 0


def base_packages():
    """What `debootstrap --variant=minbase --include=python3-venv` installs, of those that this machine has."""
    fields = "${db:Status-Status}\t${Package}\t${Priority}\t${Pre-Depends},${Depends}\n"
    rows = [line.split("\t") for line in run("dpkg-query", "--show", "--showformat", fields).stdout.splitlines()]
    needs = {name: depends for status, name, _, depends in rows if status == "installed"}
    waiting = ["apt", "python3-venv", *(name for _, name, priority, _ in rows if priority == "required")]
    found = set()
    while waiting:
        if (name := waiting.pop()) in needs and name not in found:
            found.add(name)
            for choices in needs[name].split(","):
                waiting += [word for word in re.findall(r"(?:^|\|) ?([\w.+-]+)", choices) if word in needs][:1]
    return found


def copy_base_packages(root):
    listed = run("dpkg-query", "--listfiles", *base_packages()).stdout.splitlines()
    files = {path.parent.resolve() / path.name for path in map(Path, listed) if path.is_absolute() and path.is_file()}
    files |= {cached for path in files if path.suffix == ".py" for cached in path.parent.glob(f"*/{path.stem}.*.pyc")}
    files |= {path for path in Path("/").iterdir() if path.is_symlink()}  # /bin and /lib lead into /usr.
    run("xargs", "-0", "cp", "--parents", "--no-dereference", "-t", root, input="\0".join(map(str, files)))
    for folder in ("dev", "proc", "tmp"):
        (root / folder).mkdir()
    (root / "tmp").chmod(0o1777)


class BareDebian:
    def __init__(self, root):
        self.root, self.home = root, root / "home/user"
        root.chmod(0o755)
        if os.environ.get("HLIVE_TEST_DEBOOTSTRAP"):
            run("debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", root, timeout=1800)
        else:
            copy_base_packages(root)
        with open(root / "etc/passwd", "a") as users:
            users.write(f"user:x:{USER}:{USER}::/home/user:/bin/sh\n")
        self.home.mkdir(parents=True)
        shutil.chown(self.home, USER, USER)

    def command(self, *words, **variables):
        """What runs `words` as the user, at home, with ~/venv activated and no other variables than these."""
        variables = {"HOME": "/home/user", "PATH": "/home/user/venv/bin:/usr/bin", **variables}
        env = ["env", "-i", "-C", "/home/user", *(f"{name}={value}" for name, value in variables.items())]
        return ["unshare", "--mount", "sh", "-c", ENTER, self.root, *env, *words]

    def run(self, *words, **options):
        return run(*self.command(*words), **options)
