"""The layers of the package, and the docs that are generated from it."""

import ast
import re
import subprocess
import sys
from importlib import metadata

import pytest

import acvnet_ros
from acvnet_ros.cli.main import COMMANDS
from acvnet_ros.pipeline import settings
from test.conftest import ROOT

#: Each may import those before it.
LAYERS = [
    "errors", "geometry", "formats", "models", "weights", "runtime", "pipeline", "streams", "node",
    "synthetic", "evaluation", "training", "cli", "__main__",
]  # fmt: skip


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_layer_imports_only_those_before_it():
    for path in (ROOT / "acvnet_ros").rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if layer != "__init__":
            used = {name.split(".")[1] for name in imports(path) if name.startswith("acvnet_ros.")}
            assert used <= {"__version__", *LAYERS[: LAYERS.index(layer) + 1]}, path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("cli.main, acvnet_ros.cli.nav2, acvnet_ros.formats.calibration.loading", "torch rclpy"),
        ("cli.bag, acvnet_ros.cli.eval, acvnet_ros.cli.match", "rclpy numba"),
        (
            "node.node",
            "acvnet_ros.training acvnet_ros.models.papers openvino cv_bridge message_filters",
        ),
    ],
)
def test_what_is_never_loaded(modules, absent):
    code = f"import sys, acvnet_ros.{modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not set(absent.split()) & set(loaded.stdout.split())


def test_every_declared_dependency_is_used():
    used = {name for path in (ROOT / "acvnet_ros").rglob("*.py") for name in imports(path)}
    folders = {name.split(".")[0] for name in used}
    declared = re.findall(r"^[\w-]+", (ROOT / "requirements/runtime.txt").read_text(), re.MULTILINE)
    unused = [
        name
        for name in declared
        if not any(file.parts[0].removesuffix(".py") in folders for file in metadata.files(name))
    ]
    assert unused == ["onnx"]  # which torch.onnx.export imports


def test_the_docs_hold_the_current_parameter_table():
    """`python -m acvnet_ros.pipeline.settings` prints it."""
    assert settings.table() in (ROOT / "docs/node.md").read_text()


def test_the_version_is_the_same_everywhere():
    assert f"<version>{acvnet_ros.__version__}</version>" in (ROOT / "package.xml").read_text()


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize("command", COMMANDS)
def test_help(acvnet, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        acvnet(command, "--help")
    assert f"usage: acvnet {command}" in capsys.readouterr().out
