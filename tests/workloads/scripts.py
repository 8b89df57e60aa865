"""Python workloads with known answers: scripts.py NAME SECONDS. Runs on 3.8 and later."""

import os
import sys
import threading
import time
import zlib
from importlib import import_module

ROUNDS = 2000
ZEROS = bytes(4000000)


def sixty():
    total = 0
    for number in range(ROUNDS, 7 * ROUNDS):  # sixty
        total = (total + number % 97) & 0xFFFF


def thirty():
    total = 0
    for number in range(ROUNDS, 4 * ROUNDS):  # thirty
        total = (total + number % 97) & 0xFFFF


class Small:
    def ten(self):
        total = 0
        for number in range(ROUNDS, 2 * ROUNDS):  # ten
            total = (total + number % 97) & 0xFFFF


def split():
    sixty()
    thirty()
    Small().ten()


def descend(depth):
    return descend(depth - 1) if depth > 1 else sixty()


def deep():
    descend(200)


def thirty_deep():
    descend(26)


def producer():
    while True:
        yield sixty()


def consumer():
    for _ in zip(range(5), producer()):
        pass


async def inner():
    sixty()
    await import_module("asyncio").sleep(0)


async def outer():
    for _ in range(50):
        await inner()


def event_loop():
    import_module("asyncio").run(outer())


def compare(left, right):
    thirty()
    return 0


def called_back():
    ctypes = import_module("ctypes")
    comparison = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 8)(), 8, 4, comparison)


def compress(data=os.urandom(100000)):
    """It runs without the interpreter's lock."""
    zlib.compress(data)


def threads():
    workers = [threading.Thread(target=repeat, args=(each, 60)) for each in (sixty, compress)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def generated(count=[0]):
    """Each is freed at once, so the next has its addresses. The loops allocate nothing, as the
    cost of that depends on the state of the heap."""
    count[0] += 1
    name = "odd" if count[0] % 2 else "evn"
    source = f"def {name}():\n for n in bytes({(1 + count[0] % 2 * 2) * 50000}): n % 97\n{name}()"
    names = {}
    exec(compile(source, f"{name}.py", "exec"), names)
    names.clear()


def far_lines(names={}):
    """Its lines jump by more than a byte holds, and back, at 1002 and 2003."""
    work = "for n in range(9000): n % 97"
    if not names:
        source = (
            "def far():\n for _ in 1, 2:" + "\n" * 1000 + f"  {work}" + "\n" * 1001 + f"  {work}"
        )
        exec(compile(source, "far.py", "exec"), names)
    names["far"]()


def overwrite(address, old, new):
    """The first word from an address on that has the old value, for as long as sixty() takes."""
    words = (import_module("ctypes").c_uint64 * 32).from_address(address)
    index = next(index for index in range(32) if words[index] == old)
    words[index] = new
    sixty()
    words[index] = old


def bad_code():
    code = bad_code.__code__
    overwrite(id(code), id(code.co_filename), int.from_bytes(os.urandom(6), "little"))


def circle():
    """Its frame is its own caller."""
    frames = id(sys._getframe(0)), id(sys._getframe(1))
    if sys.version_info >= (3, 11):  # the object points to the frame, after its own header
        word = import_module("ctypes").c_uint64
        frames = [word.from_address(each + object.__basicsize__ + 8).value for each in frames]
    overwrite(frames[0], frames[1], frames[0])


def touch():
    import mmap  # which a static Python lacks

    with mmap.mmap(-1, 4000000) as pages:
        pages.write(ZEROS)  # touch


def write():
    os.write(1, b"")  # write


def await_forever(event):
    event.wait()


def await_turn(turns):
    while turns.acquire():
        pass


def give_turn(turns):
    time.sleep(0.01)
    turns.release()


def waiting(turns=threading.Semaphore(0)):
    """One thread waits for good, and one is woken again and again."""
    if threading.active_count() == 1:
        threading.Thread(target=await_forever, args=(threading.Event(),), daemon=True).start()
        threading.Thread(target=await_turn, args=(turns,), daemon=True).start()
    give_turn(turns)


def waiting_a_while():
    for _ in range(100):
        waiting()


def waiting_beside_new_code():
    if threading.active_count() == 1:
        threading.Thread(target=await_forever, args=(threading.Event(),), daemon=True).start()
    exec(compile("pass\n" * 2000 + "time.sleep(0.001)", f"<{time.time()}>" * 40, "exec"))


def forked():
    child = os.fork()
    if not child:
        repeat(thirty, 0.05)
        os._exit(0)
    os.waitpid(child, 0)


def define(source, path):
    names = {"repeat": repeat, "thirty": thirty}
    exec(compile(source, path, "exec"), names)
    return names


def namesakes(loads=[]):
    """Three functions of one name, in two files of one name."""
    source = "def load(): thirty()\nfirst = load\ndef load(): thirty()"
    if not loads:
        users, orders = (define(source, f"/app/{each}/models.py") for each in ("users", "orders"))
        loads += users["first"], users["load"], orders["load"]
    for load in loads:
        load()


def plugins():
    """Each child has the same addresses, and a path that differs only near its start."""
    for number in range(4):
        if not os.fork():
            source = "def handle(): repeat(thirty, 0.01)"
            define(source, f"/p{number}/{'long/' * 40}request_handler.py")["handle"]()
            os._exit(0)
        os.wait()


def classes():
    for number in range(4):
        names = define(f"class Job{number}:\n def run(self): repeat(thirty, 0.01)", "<jobs>")
        names[f"Job{number}"]().run()
        del names
        import_module("gc").collect()


def interpreters_module():
    return import_module("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")


def hand_over(interpreter, source):
    interpreters_module().run_string(interpreter, source)


INNERMOST = "def innermost():\n for n in range(10**12): n % 97\ninnermost()"


def second_interpreter():
    hand_over(interpreters_module().create(), INNERMOST)


def third_interpreter():
    """The older one is innermost, and a thread runs them that did not make them."""
    older, newer = interpreters_module().create(), interpreters_module().create()
    source = f"import {interpreters_module().__name__} as module\n"
    source += f"def between(): module.run_string({int(older)}, {INNERMOST!r})\nbetween()"
    thread = threading.Thread(target=hand_over, args=(newer, source))
    thread.start()
    thread.join()


def in_greenlet():
    """One is started from another, on top of that one's native frames."""
    greenlet = import_module("greenlet").greenlet
    greenlet(lambda: greenlet(called_back).switch()).switch()


def größe():
    sixty()


def 計算():
    größe()


def repeat(work, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        work()


if __name__ == "__main__":
    if sys.argv[1] in ("event_loop", "called_back", "in_greenlet"):
        globals()[sys.argv[1]]()  # for its imports
    if sys.argv[1] == "waiting":
        waiting()  # for its threads
    print("ready", flush=True)
    repeat(globals()[sys.argv[1]], float(sys.argv[2]))
