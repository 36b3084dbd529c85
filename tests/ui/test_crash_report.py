"""What the app prints when a screen raises. This depends on Textual calling the private `_fatal_error`."""

import pytest

from flowboard.app import FlowboardApp
from tests.support.model_server import KEY


async def fail():
    key = KEY
    raise RuntimeError(f"a bug with {len(key)} characters in reach")


async def fail_in_a_worker(app):
    app.run_worker(fail())


@pytest.mark.parametrize("first", [lambda app: fail(), fail_in_a_worker], ids=["handler", "worker"])
async def test_a_crash_report_has_the_traceback_and_advice_but_no_local_variables(project, capfd, first):
    app = FlowboardApp(project, first)
    await app.run_async(headless=True)
    printed = "".join(capfd.readouterr())
    assert app.return_code == 1
    assert "Traceback" in printed and "RuntimeError" in printed
    assert KEY not in printed and "locals" not in printed
    assert "open flowboard again" in printed
