"""Asks Debian's ROS 1 message_filters and cv_bridge. They need Debian's own Python and numpy."""

import json
import subprocess

import pytest


def ask(code, question):
    """Run `code`, which reads `question` and sets `answer`."""
    script = f"import json, sys\nquestion = json.load(sys.stdin)\n{code}\nprint(json.dumps(answer))"
    try:
        done = subprocess.run(
            ["/usr/bin/python3", "-c", script],
            input=json.dumps(question),
            capture_output=True,
            text=True,
            env={},
        )
    except FileNotFoundError:
        pytest.skip("there is no system Python")
    if "ModuleNotFoundError" in done.stderr:
        pytest.skip(
            "needs Debian's python3-message-filters, python3-cv-bridge and python3-sensor-msgs"
        )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
