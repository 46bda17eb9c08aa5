import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_properties_hold_with_bounds_checking(tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).parent, "-k", "test_property_"]
    fresh = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    checked = subprocess.run(
        [*command, "-s"], env=os.environ | fresh, capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout
    assert checked.stderr.count("Compiling the tree engine") == 1
