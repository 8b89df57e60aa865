import pytest

from probed import sweep


@pytest.mark.plain_build
@pytest.mark.parametrize("library", sweep.LIBRARIES)
def test_a_program_s_output_is_the_same_whichever_functions_are_probed(shell, tmp_path, library):
    sweep.check_library(shell, sweep.build(tmp_path), library)
