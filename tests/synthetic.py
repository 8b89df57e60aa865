"""Recordings that are made up record by record, in perf.data's pipe format."""

import struct

IP, TID, TIME, READ, CALLCHAIN, ID, REGS_USER, STACK_USER = 1, 2, 4, 16, 32, 64, 4096, 8192
ADDR, BRANCH_STACK, WEIGHT, DATA_SRC = 8, 2048, 16384, 32768
KERNEL, USER, DEFERRED = (2**64 - mark for mark in (128, 512, 640))
IN_KERNEL, IN_USER = 1, 2
SAMPLE_ID_ALL = 1 << 18


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def record(kind, body, misc=IN_USER):
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def event(sample_type=IP | TID, kind=1, read_format=0, flags=0, registers=0, ids=(), **more):
    config, period = more.get("config", 0), more.get("period", 1000)
    attr = struct.pack("IIQQQQQ", kind, 96, config, period, sample_type, read_format, flags)
    return record(64, attr.ljust(72, b"\0") + words(more.get("branches", 0), registers, 0, *ids))


def piped(*records):
    return b"PERFILE2" + words(16) + b"".join(records)


def task(tid):
    return struct.pack("II", 1, tid)


def mapping(start, size, path, trailer=b"", offset=0, misc=IN_USER):
    name = bytes(str(path), "utf-8")
    name = name.ljust(len(name) // 8 * 8 + 8, b"\0")
    return record(1, task(1) + words(start, size, offset) + name + trailer, misc)


def chain(*entries):
    return words(len(entries), *entries)
