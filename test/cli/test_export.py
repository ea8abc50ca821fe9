import numpy as np
import onnx
import onnxruntime
import pytest

from acvnet_ros.formats import demo_pair
from acvnet_ros.geometry.images import planes
from acvnet_ros.models import registry
from test.models.networks import answer, assert_same, decisive, saved, tensors

pytestmark = pytest.mark.slow


def run(path, left, right):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    session = onnxruntime.InferenceSession(path)
    outputs = session.run(["disparity", "confidence"], {"left": left, "right": right})
    assert {x.dtype for x in outputs} == {np.dtype(np.float32)}
    return [x[0, 0] for x in outputs]


@pytest.mark.parametrize("precision", ["float32", "mixed"])
@pytest.mark.parametrize("variant", registry.VARIANTS)
def test_every_variant_exports_standard_onnx(variant, precision, acvnet, tmp_path):
    path, network = tmp_path / "net.onnx", decisive(variant)
    given = "--model-variant", variant
    if not registry.VARIANTS[variant].shipped:
        given = "--weights", saved(variant, tmp_path)
    options = f"--size 150x70 --max-disparity 64 --precision {precision}".split()
    acvnet("export", path, *given, *options)
    outputs = run(path, *(x.numpy() for x in tensors(network)))
    if precision == "float32":
        assert_same(outputs, answer(network))
    else:  # an untrained network magnifies rounding
        assert np.median(np.abs(outputs[0] - answer(network)[0])) < 1


def test_mixed_precision_is_mostly_float16_and_as_accurate(acvnet, tmp_path):
    region = np.s_[200:328, 100:500]
    pair = [planes(x[region], 1)[None].astype(np.float32) for x in demo_pair.views()]
    truth, disparities = demo_pair.disparity()[region], {}
    for precision in ("float32", "mixed"):
        path = tmp_path / f"{precision}.onnx"
        acvnet("export", path, "--size", "400x128", "--max-disparity", 64, "--precision", precision)
        disparities[precision], confidence = run(path, *pair)
    exact, mixed = (100 * np.mean(np.abs(x - truth) > 2) for x in disparities.values())
    assert abs(mixed - exact) < 0.1
    assert np.percentile(np.abs(np.subtract(*disparities.values()))[confidence > 0.5], 99) < 0.1

    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    halves = {
        value.name
        for value in graph.value_info
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    }
    convolutions = [node.output[0] in halves for node in graph.node if node.op_type == "Conv"]
    assert not convolutions[0]  # grey levels
    assert np.mean(convolutions) > 0.65
    # ONNX Runtime would compute these in float32 anyway, but TensorRT would not.
    delicate = {"Softmax", "LogSoftmax", "Sqrt", "Div", "Exp", "Log", "Floor", "Mod", "Where"}
    assert not [n.name for n in graph.node if n.op_type in delicate and n.output[0] in halves]
