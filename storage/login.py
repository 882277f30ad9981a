"""The login of a workspace's servers: one user, whose password is a secret in a file that only its owner reads."""

import os
import secrets
import stat
from pathlib import Path

from airfoilgen.base.errors import InputError
from airfoilgen.storage.network import is_on_this_machine
from airfoilgen.storage.workspace import Workspace

USER = "airfoilgen"
_OWNER_ONLY = stat.S_IRUSR | stat.S_IWUSR


def new_secret() -> str:
    return secrets.token_hex(24)


def _private_text(path: Path) -> str | None:
    """What the file holds, if it is this user's and nobody else can read or change it."""
    if not path.is_file() or not hasattr(os, "getuid"):
        return None
    status = path.stat()
    if status.st_uid != os.getuid() or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        return None
    return path.read_text().strip()


def secret_of(workspace: Workspace) -> str:
    """The workspace's secret. One that is missing, or that others could have read, is replaced."""
    path = workspace.secret_file
    with workspace.lock("secret"):
        if not _private_text(path):
            path.unlink(missing_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _OWNER_ONLY), "w") as file:
                file.write(new_secret())
        if secret := _private_text(path):
            return secret
    raise InputError(f"{path} cannot be kept from other users; put the workspace on a disk that has permissions")


def login_for(url: str, workspace: Workspace) -> str | None:
    """`USER:SECRET` to offer a server that asks for one and may be the workspace's. It never leaves the machine."""
    secret = _private_text(workspace.secret_file)
    return f"{USER}:{secret}" if secret and is_on_this_machine(url) else None
