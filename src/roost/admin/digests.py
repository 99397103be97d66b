"""Digests by which a copy of a file or of a folder is compared with the original."""

import hashlib
import os
import stat
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from roost.features.sandboxes.tarball import MODE
from roost.settings import MIB
from roost.storage import file_trees


def of_file(file: BinaryIO) -> bytes:
    """Closes it."""
    digest = hashlib.sha256()
    with file:
        while piece := file.read(MIB):
            digest.update(piece)
    return digest.digest()


def of_tree(root: Path) -> bytes:
    """Of its names, permissions, contents and links. Sockets and pipes do not count."""
    digest = hashlib.sha256()
    for names, status in file_trees.walk(root):
        with ExitStack() as stack:
            stack.callback(os.close, folder := file_trees.enter(root, names[:-1]))
            match stat.S_IFMT(status.st_mode):
                case stat.S_IFREG:
                    file = os.fdopen(os.open(names[-1], os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder), "rb")
                    about: object = "file", status.st_mode & MODE, of_file(file)
                case stat.S_IFDIR:
                    about = "folder", status.st_mode & MODE
                case stat.S_IFLNK:
                    about = "link", os.readlink(names[-1], dir_fd=folder)
                case _:
                    continue
        digest.update(ascii((names, about)).encode())
    return digest.digest()
