"""Interpreters whose functions are not read, and processes that hold several."""

import shlex
import sys

import pytest

from harness import profile, share
from languages import Java, builds_of

LOOPS = {
    "Perl": ["perl", "-e", '$| = 1; print "ready\\n"; $n = $n % 7 + 1 while 1'],
    "Lua": ["lua5.4", "-e", 'print("ready") io.flush() n = 0 while true do n = n % 7 + 1 end'],
}


@pytest.mark.parametrize("title", LOOPS)
def test_one_note_says_that_a_language_is_not_read(processes, title):
    pid = processes.workload(LOOPS[title][1:], program=LOOPS[title][0]).pid
    notes = profile("-e cpu-clock:u --duration 0.3 -p", pid)["notes"]
    assert len(notes) == 1 and notes[0].startswith(f"{title}'s own functions are not shown")
    notes = profile("-e cpu-clock:u --native --duration 0.2 -p", pid)["notes"]
    assert not any("own functions" in note for note in notes)


HOST = """
import ctypes, sys, threading
class Arguments(ctypes.Structure):
    _fields_ = [("version", ctypes.c_int), ("count", ctypes.c_int), ("options", ctypes.c_void_p),
                ("ignores", ctypes.c_bool)]
def call(java, index, *arguments):
    table = ctypes.cast(java, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
    return ctypes.c_void_p(ctypes.CFUNCTYPE(ctypes.c_void_p)(table[index])(java, *arguments))
def run_java():
    FIND_CLASS, STATIC_METHOD, CALL_STATIC, NEW_STRING, NEW_ARRAY, SET_ELEMENT = (
        6, 113, 141, 167, 172, 174)
    options = (ctypes.c_char_p * 4)(b"-Djava.class.path=" + sys.argv[2].encode(), None,
                                    b"-XX:-UsePerfData", None)
    machine, java = ctypes.c_void_p(), ctypes.c_void_p()
    arguments = Arguments(0xA0000, 2, ctypes.addressof(options))
    ctypes.CDLL(sys.argv[1]).JNI_CreateJavaVM(*map(ctypes.byref, (machine, java, arguments)))
    known = call(java, FIND_CLASS, b"Known")
    words = call(java, NEW_ARRAY, 2, call(java, FIND_CLASS, b"java/lang/String"), None)
    for index, word in enumerate(sys.argv[3:]):
        call(java, SET_ELEMENT, words, index, call(java, NEW_STRING, word.encode()))
    main = call(java, STATIC_METHOD, known, b"main", b"([Ljava/lang/String;)V")
    call(java, CALL_STATIC, known, main, words)
def count_in_python():
    while True: pass
threading.Thread(target=run_java).start()
count_in_python()
"""


@pytest.mark.parametrize("java", builds_of(Java)[-1:], ids=str)
def test_each_thread_of_a_process_with_two_runtimes_shows_the_one_that_it_runs(java, start):
    library = java.path.resolve().parent.parent / "lib/server/libjvm.so"
    pid = start([sys.executable, "-c", HOST, library, java.classes(java.source).name], "split")
    result = profile("-e cpu-clock:u --duration 1 -p", pid)
    (event,) = result["events"]
    assert share(event, "count_in_python") > 10 and share(event, "Known.sixty") > 5, event["rows"]
    assert share(event, "count_in_python") + share(event, "[java]", key="dso") > 90


@pytest.mark.parametrize("java", builds_of(Java)[-1:], ids=str)
def test_a_runtime_that_comes_after_another_is_read_too(java):
    """The command's own words do not mention it."""
    script = ["import os; os.system(os.environ['NEXT'])"]
    line = {"NEXT": shlex.join(map(str, java.command())) + " split 2"}
    (event,) = profile("-e cpu-clock:u --", sys.executable, "-c", script, env=line)["events"]
    assert share(event, "Known.sixty") > 10, event["rows"][:5]
