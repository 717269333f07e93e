"""Mounts a disk that ignores the case of names and remembers it, as a Mac's does. It goes when stdin is closed.

Usage: case-blind-disk.py STORAGE MOUNT_POINT. It needs Debian's python3-fusepy, and prints a line once it is mounted.
STORAGE holds each file under its name in lower case. The spellings are only kept in memory.
"""

import os
import subprocess
import sys
import threading

import fusepy

storage, mount_point = sys.argv[1:]
# By the inode of the folder and the name in lower case, so that a folder can be renamed without touching its files.
spellings = {}


def stored(path):
    return storage + path.lower()


def remember(path):
    folder, name = os.path.split(path)
    spellings[os.stat(stored(folder)).st_ino, name.lower()] = name


def on_stored_path(call):
    return lambda self, path, *arguments: call(stored(path), *arguments)


def unmount_at_end_of_input():
    print("mounted", flush=True)
    sys.stdin.read()
    subprocess.run(["fusermount", "-u", "-z", mount_point], check=True)


class Disk(fusepy.Operations):
    use_ns = True
    chmod = on_stored_path(os.chmod)
    readlink = on_stored_path(os.readlink)
    rmdir = on_stored_path(os.rmdir)
    unlink = on_stored_path(os.unlink)
    open = on_stored_path(os.open)

    def init(self, _):
        threading.Thread(target=unmount_at_end_of_input, daemon=True).start()

    def getattr(self, path, handle=None):
        found = os.lstat(stored(path))
        facts = {name: getattr(found, name) for name in ("st_ino", "st_mode", "st_nlink", "st_size", "st_uid", "st_gid")}
        return dict(facts, st_atime=found.st_atime_ns, st_mtime=found.st_mtime_ns, st_ctime=found.st_ctime_ns)

    def readdir(self, path, handle):
        inode = os.stat(stored(path)).st_ino
        return [spellings[inode, name] for name in os.listdir(stored(path))]

    def create(self, path, mode):
        handle = os.open(stored(path), os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        remember(path)
        return handle

    def mkdir(self, path, mode):
        os.mkdir(stored(path), mode)
        remember(path)

    def symlink(self, path, text):
        os.symlink(text, stored(path))
        remember(path)

    def link(self, path, existing):
        os.link(stored(existing), stored(path), follow_symlinks=False)
        remember(path)

    def rename(self, old, new):
        os.rename(stored(old), stored(new))
        remember(new)

    def utimens(self, path, times):
        os.utime(stored(path), ns=times, follow_symlinks=False)

    def truncate(self, path, length, handle=None):
        os.truncate(stored(path), length)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)


# The kernel must not cache names, since it would take two spellings for two files.
fusepy.FUSE(Disk(), mount_point, foreground=True, nothreads=True, use_ino=True, entry_timeout=0, attr_timeout=0)
