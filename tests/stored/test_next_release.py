import os
import subprocess
import sys

import pytest


@pytest.mark.slow
def test_old_data_opens_after_a_column_a_setting_and_a_kind_of_record_are_added(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "tests.stored.next_release", tmp_path],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
