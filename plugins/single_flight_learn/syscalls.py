"""The system calls that a trace stops at, and the seccomp filter that makes it stop there.

Other calls that name a path are left out on purpose. They administer the machine (`acct`,
`swapon`, `quotactl`, `umount2`, `mount_setattr`), prepare a mount that `move_mount` then shows,
or only send a datagram. The socket that `bind` makes is told by its type.
"""

import struct

# Each call's number on x86_64 and on arm64, which has only the newer forms.
_NUMBERS = {
    "open": (2, None), "creat": (85, None), "openat": (257, 56), "openat2": (437, 437),
    "stat": (4, None), "lstat": (6, None), "newfstatat": (262, 79), "statx": (332, 291),
    "access": (21, None), "faccessat": (269, 48), "faccessat2": (439, 439),
    "readlink": (89, None), "readlinkat": (267, 78), "chdir": (80, 49),
    "execve": (59, 221), "execveat": (322, 281), "getdents": (78, None), "getdents64": (217, 61),
    "mkdir": (83, None), "mkdirat": (258, 34), "mknod": (133, None), "mknodat": (259, 33),
    "symlink": (88, None), "symlinkat": (266, 36), "link": (86, None), "linkat": (265, 37),
    "unlink": (87, None), "rmdir": (84, None), "unlinkat": (263, 35), "truncate": (76, 45),
    "rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276),
    "chmod": (90, None), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "connect": (42, 203), "listen": (50, 201), "io_uring_setup": (425, 425), "ptrace": (101, 117),
    "mount": (165, 40), "move_mount": (429, 429), "pivot_root": (155, 41), "chroot": (161, 51),
    "setns": (308, 268), "open_by_handle_at": (304, 265), "clone": (56, 220), "seccomp": (317, 277),
    "chown": (92, None), "lchown": (94, None), "fchownat": (260, 54), "statfs": (137, 43),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "getxattr": (191, 8), "lgetxattr": (192, 9),
    "listxattr": (194, 11), "llistxattr": (195, 12),
    "removexattr": (197, 14), "lremovexattr": (198, 15),
    "setxattrat": (463, 463), "getxattrat": (464, 464),
    "listxattrat": (465, 465), "removexattrat": (466, 466),
    "file_getattr": (468, 468), "file_setattr": (469, 469),
    "inotify_add_watch": (254, 27), "fanotify_mark": (301, 263), "name_to_handle_at": (303, 264),
    "open_tree": (428, 428), "open_tree_attr": (467, 467),
}  # fmt: skip
# Each machine's column above, and its AUDIT_ARCH.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
FOREIGN = 1  # The filter's mark on a call of a 32-bit program, whose numbers differ.

# Where a flag decides: its argument, its bit, and whether the call stops if the bit is set.
_FLAGS = {
    "newfstatat": (3, 0x1000, False),  # With AT_EMPTY_PATH, these two look at an open file.
    "statx": (2, 0x1000, False),
    "clone": (0, 0x800000, True),  # CLONE_UNTRACED makes a process that no tracer gets.
    "seccomp": (1, 0x8, True),  # A filter with a listener takes calls away from ours.
}
_X32 = 0x40000000
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _TRACE = 0x7FFF0000, 0x7FF00000


def names(machine: str) -> dict[int, str]:
    column = MACHINES[machine][0]
    return {number: name for name, row in _NUMBERS.items() if (number := row[column])}


def program(machine: str) -> bytes:
    """The filter, in classic BPF. A jump gives how many steps to skip if true, and if false."""
    foreign, trace, allow = ((_RETURN, 0, 0, what) for what in (_TRACE | FOREIGN, _TRACE, _ALLOW))
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, MACHINES[machine][1]), foreign]
    steps += [(_LOAD, 0, 0, 0), (_IF_ANY_BIT, 0, 1, _X32), foreign]
    for number, name in names(machine).items():
        answer = [trace]
        if name in _FLAGS:
            argument, bit, stops = _FLAGS[name]
            answer = [(_LOAD, 0, 0, 16 + 8 * argument), (_IF_ANY_BIT, 0, 1, bit)]
            answer += [trace, allow] if stops else [allow, trace]
        steps += [(_IF_EQUAL, 0, len(answer), number), *answer]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, allow])
