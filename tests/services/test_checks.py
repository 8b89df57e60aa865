"""Each kind of harm is noticed when it is done on purpose."""

import signal

import pytest

from harness import wait_until
from services.kinds import Java, Nginx


def test_new_output_is_noticed(serve):
    service = serve(Java)
    before = service.state()
    service.server.send_signal(signal.SIGQUIT)
    wait_until(lambda: "Full thread dump" in service.log.read_text())
    with pytest.raises(AssertionError, match="new output"):
        service.assert_untouched(before)


def test_a_file_in_its_tmp_is_noticed_even_when_it_has_gone_again(serve):
    service = serve(Nginx)
    before = service.state()
    open(f"/proc/{service.server.pid}/root/tmp/visitor", "w").close()
    with pytest.raises(AssertionError, match="tmp/visitor"):
        service.assert_untouched(before)
    (service.tmp / "visitor").unlink()
    with pytest.raises(AssertionError, match="changed files: .'tmp'"):
        service.assert_untouched(before)


def test_a_wrong_answer_is_noticed(serve):
    service = serve(Nginx, settings=["error_page 404 =200 /nginx.conf; gzip_types *;"])
    (service.home / "page.html").unlink()
    with pytest.raises(AssertionError, match="another page"):
        service.await_answers(3)
