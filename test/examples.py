"""The commands that the docs show, for tests to run."""

import re
import shlex

from test.conftest import ROOT


def documented(page, index):
    lines = re.findall(r"^acvnet (.*)", (ROOT / f"docs/{page}.md").read_text(), re.MULTILINE)
    return shlex.split(lines[index], comments=True)
