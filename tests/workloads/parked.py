"""Tasks of asyncio that wait in known places: parked.py FUNCTION [COUNT]"""

import asyncio
import ctypes
import gc
import os
import random
import socket
import sys
import time

tasks = []


def start(count, function, *arguments):
    tasks.extend(asyncio.ensure_future(function(*arguments)) for _ in range(count))


async def on_lock(lock):
    async with lock:
        pass


async def on_semaphore():
    await asyncio.Semaphore(0).acquire()


async def on_queue():
    await asyncio.Queue().get()


async def on_future():
    await asyncio.get_running_loop().create_future()


async def on_timer():
    await asyncio.sleep(3600)


async def on_generator():
    await asyncio.sleep(3600)
    yield


async def iterate():
    async for _ in on_generator():
        pass


async def on_client(reader, writer):
    tasks.append(asyncio.current_task())
    await reader.read(1)


async def on_server(address):
    reader, writer = await asyncio.open_connection(*address)
    await reader.read(1)


async def on_peer():
    near, far = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=near)
    await reader.read(1)


async def listen(handler):
    server = await asyncio.start_server(handler, "127.0.0.1", 0)
    return server.sockets[0].getsockname()


async def places():
    lock = asyncio.Lock()
    await lock.acquire()
    start(5, on_lock, lock)
    start(3, on_queue)
    for function in on_semaphore, on_future, on_timer, on_peer, iterate:
        start(1, function)
    start(1, on_server, await listen(on_client))


def answer_slowly(connection):
    delay_s = random.uniform(0.05, 0.25)
    asyncio.get_running_loop().call_later(delay_s, connection.send, connection.recv(1))


async def ask_backend(reader, writer):
    writer.write(b"?")
    await reader.readexactly(1)


async def back_off():
    await asyncio.sleep(random.uniform(0, 0.1))


spent = {ask_backend: [], back_off: []}


async def handle(*_):
    tasks.append(asyncio.current_task())
    near, far = socket.socketpair()
    asyncio.get_running_loop().add_reader(far, answer_slowly, far)
    backend = await asyncio.open_connection(sock=near)
    while True:
        for step, arguments in (ask_backend, backend), (back_off, ()):
            began = time.monotonic()
            await step(*arguments)
            spent[step].append(time.monotonic() - began)


async def slow():
    address = await listen(handle)
    for _ in range(80):
        start(1, on_server, address)
        await asyncio.sleep(0.001)


async def left(depth):
    await (left(depth - 1) if depth else asyncio.sleep(0.001))


async def right(depth):
    await (right(depth - 1) if depth else asyncio.sleep(0.001))


async def alternate(depth):
    while True:
        await left(depth)
        await right(depth)


async def restless():
    await corrupt()
    for depth in range(12):
        start(1, alternate, depth)


async def scribbled():
    await asyncio.sleep(3600)


async def corrupt():
    """Three coroutines come to await rubbish, and one itself."""
    gc.disable()
    start(4, scribbled)
    await asyncio.sleep(0)
    for task, rubbish in zip(tasks, (1, 2**63, id(tasks) + 8, None)):
        own = task.get_coro()
        holder = own if sys.version_info >= (3, 11) else own.cr_frame
        words = (ctypes.c_uint64 * (holder.__sizeof__() // 8)).from_address(id(holder))
        words[list(words).index(id(own.cr_await))] = rubbish or id(own)
    start(1, on_timer)


async def crowd(count):
    start(int(count) // 4, on_timer)
    start(int(count) // 4 * 3, on_future)


async def main():
    await globals()[sys.argv[1]](*sys.argv[2:])
    await asyncio.sleep(0.05)
    print("ready", flush=True)
    await asyncio.get_running_loop().run_in_executor(None, sys.stdin.readline)
    for times in spent.values():
        times.clear()
    while sys.argv[1] == "slow" and len(spent[back_off]) < 900:
        await asyncio.sleep(0.01)
    print(*map(sum, spent.values()), flush=True)
    os._exit(0)


asyncio.run(main())
