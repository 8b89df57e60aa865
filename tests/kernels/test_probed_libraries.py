"""The larger libraries take long under emulation, so PROBED= must name them."""

import os

import pytest

from probed import sweep


@pytest.mark.parametrize("library", os.environ.get("PMUTOP_PROBED", "libz").split())
def test_a_program_s_output_is_the_same_whichever_functions_are_probed(boot, tmp_path, library):
    program = sweep.build(tmp_path)
    sweep.check_library(boot(files=[program]).run, program, library)
