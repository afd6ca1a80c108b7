"""The compiled kernels give what torch gives, with every weight randomised."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from phaseformer_core.experiments.speed.other_runtimes import randomise
from phaseformer_core.learning.backbones import BACKBONES
from phaseformer_core.learning.lowering import lower
from phaseformer_core.recipe import Network
from phaseformer_core.runtime.inference.operations import run
from phaseformer_core.runtime.inference.program import Operation, Program, View, assemble


def run_program(program, tensors, features, phase=0.0):
    assembly = assemble([program], tensors, len(features))
    assembly.memory[: len(features)], assembly.memory[assembly.phase] = features, phase
    run(assembly.instructions[0], assembly.memory, assembly.codes, assembly.words)
    return assembly.memory[assembly.outputs[0] :][: program.output.size]


def both_outputs(network, tokens, outputs, phased, int8=False, seed=0):
    torch.manual_seed(seed)
    model = BACKBONES[network.backbone](network, tokens, outputs, phased).eval()
    randomise(model)
    features, phase = torch.randn(1, sum(tokens) + 3), torch.rand(1, 1)
    program, tensors = lower(model, features.shape[1], "network", int8)
    expected = model(features, phase).detach().numpy()[0]
    return run_program(program, tensors, features[0].numpy(), phase.item()), expected


@settings(max_examples=40)
@given(
    backbone=st.sampled_from(sorted(BACKBONES)),
    width=st.integers(1, 40).map(lambda n: 4 * n),
    depth=st.integers(1, 3),
    tokens=st.lists(st.integers(1, 9), min_size=1, max_size=4),
    outputs=st.integers(1, 70),
    phased=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_random_networks_agree(backbone, width, depth, tokens, outputs, phased, seed):
    network = Network(backbone, width, depth, dropout=0.1)
    compiled, expected = both_outputs(network, tokens, outputs, phased, seed=seed)
    np.testing.assert_allclose(compiled, expected, atol=2e-4 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize(
    "network", [Network("mlp", 257, 3), Network("residual", 130, 2), Network("phaseformer", 180, 2)]
)
def test_int8_weights_stay_near(network):
    compiled, expected = both_outputs(network, [2, 4], 32, True, int8=True)
    assert 0 < np.linalg.norm(compiled - expected) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize("size", [1, 517, 4096])
@pytest.mark.parametrize("value", [0.0, 1e-30, -3.0, 1e12])
def test_int8_sums_cannot_overflow(size, value):
    tensors = {"w": np.full((3, size), -128, np.int8), "b": np.zeros(3), "s": np.ones(3)}
    program = Program((Operation("linear", (View(0, 0, size),), ("w", "b", "s")),), View(2, 0, 3))
    result = run_program(program, tensors, np.full(size, value))
    np.testing.assert_allclose(result, -128 * size * value, rtol=1e-5, atol=1e-20)


@pytest.mark.parametrize("kind", ["silu", "gelu"])
def test_activations_hold_over_their_whole_range(kind):
    x = np.concatenate([np.linspace(-40, 40, 2001), [-1e9, 1e9]]).astype(np.float32)
    program = Program((Operation(kind, (View(0, 0, len(x)),)),), View(2, 0, len(x)))
    expected = getattr(torch.nn.functional, kind)(torch.from_numpy(x).double()).numpy()
    np.testing.assert_allclose(run_program(program, {}, x)[:-2], expected[:-2], atol=1e-5)
    np.testing.assert_allclose(run_program(program, {}, x)[-2:], expected[-2:], atol=1e-3)


def test_one_token_self_attention_and_an_unused_phase_fold_away():
    def kinds(phased):
        model = BACKBONES["phaseformer"](Network("phaseformer", 32, 2), [2, 4], 2, phased)
        return [operation.kind for operation in lower(model, 6, "network")[0].operations]

    assert kinds(True).count("attention") == 2  # the cross-attention of each block
    assert "sin" in kinds(True)
    assert "sin" not in kinds(False)


@pytest.mark.parametrize(
    ("network", "tokens", "published", "tolerance"),
    [
        (Network("mlp", 256, 3), [4], 133_634, 0),
        (Network("mlp", 512, 4), [2, 4], 793_090, 0),
        (Network("mlp", 768, 4), [2, 4], 1_779_458, 0),
        (Network("phaseformer", 180, 2), [2, 4], 1_791_002, 0.005),
        (Network("phaseformer", 180, 4), [2, 4], 3_416_762, 0.005),
    ],
)
def test_published_sizes(network, tokens, published, tolerance):
    model = BACKBONES[network.backbone](network, tokens, 2, True)
    count = sum(weights.numel() for weights in model.parameters())
    assert abs(count - published) <= tolerance * published


X, WEIGHTS = View(0, 0, 4), {"w": np.ones((3, 4)), "b": np.ones(3), "short": np.ones(2)}


@pytest.mark.parametrize(
    "operation",
    [
        Operation("silu", (View(0, 2, 4),)),
        Operation("silu", (View(2, 0, 1),)),
        Operation("silu", ()),
        Operation("add", (X, View(1, 0, 1))),
        Operation("linear", (View(0, 0, 3),), ("w", "b")),
        Operation("linear", (X,), ("w", "short")),
        Operation("linear", (X,), ("w", "absent")),
        Operation("linear", (X,), ()),
        Operation("constant", (), ("w",)),
        Operation("attention", (X, X, View(0, 0, 2))),
        Operation("attention", (X, X, X), heads=3),
        Operation("attention", (X, View(0, 0, 2), View(0, 0, 2))),
        Operation("join", ()),
    ],
)
def test_an_operation_that_would_leave_its_memory_is_refused(operation):
    with pytest.raises(ValueError, match=r"\w"):
        assemble([Program((operation,), View(2, 0, 1))], WEIGHTS, 4)
