import json

import pytest
import timm
import torch

from labelmend.errors import InputError
from labelmend.models.classifier import Classifier, Head
from labelmend.models.encoders import build_encoder


def classifier(name, size=32, normalised=False):
    encoder = build_encoder(name, pretrained=False, size=size)
    torch.manual_seed(0)
    width = encoder.spec.width
    divisor = (torch.randn(5, width), torch.randn(5)) if normalised else ()
    return Classifier(
        encoder, Head(torch.randn(3, width), torch.randn(3), *divisor), ["a", 7, "=b"]
    )


@pytest.mark.parametrize(
    "name", ["small-cnn", "pixels", "test_resnet", "test_vit", "test_convnext", "levit_128s"]
)
def test_a_saved_model_gives_the_same_logits(name, tmp_path):
    model, x = classifier(name, 64, normalised=True), torch.rand(2, 3, 64, 64)
    model.save(tmp_path)
    loaded = Classifier.load(tmp_path)
    assert loaded.classes == ("a", 7, "=b")
    assert torch.equal(loaded(x), model(x))


@pytest.mark.parametrize(
    "name", ["test_resnet", "test_vit", "mobilenetv3_small_050", "test_convnext"]
)
def test_stock_timm_loads_it_and_it_serves_as_an_encoder(name, tmp_path):
    model, x = classifier(name), torch.rand(2, 3, 32, 32)
    model.save(tmp_path)
    stock = timm.create_model(f"local-dir:{tmp_path}", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(stock)
    mean, std = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
    assert tuple(config["input_size"]) == (3, 32, 32)
    torch.testing.assert_close(stock((x - mean) / std), model(x), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(build_encoder(tmp_path)(x), model.encoder(x))


def test_a_head_absorbs_an_affine_map():
    model, x, shift = (
        classifier("pixels", 8, normalised=True),
        torch.randn(4, 192),
        torch.randn(192),
    )
    head = Head(model.weight, model.bias, model.norm_weight, model.norm_bias).after(0.5, shift)
    absorbed = Classifier(model.encoder, head, model.classes)
    torch.testing.assert_close(absorbed.logits(x), model.logits(0.5 * x + shift))


@pytest.mark.parametrize(
    ("name", "parameters"), [("preact-resnet18", 11_167_040), ("cifar-resnet34", 21_276_992)]
)
def test_the_papers_networks_have_their_published_size(name, parameters):
    encoder = build_encoder(name)
    assert sum(each.numel() for each in encoder.parameters()) == parameters
    assert encoder(torch.rand(1, 3, 32, 32)).shape == (1, 512)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade labelmend"),
        ({"architecture": "local-dir:elsewhere"}, "no model"),
        ({"model_args": {"checkpoint_path": "weights.pth"}}, "damaged"),
    ],
)
def test_a_newer_or_altered_model_is_refused(change, message, tmp_path):
    classifier("test_resnet").save(tmp_path)
    config = tmp_path / "labelmend.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Classifier.load(tmp_path)


def test_a_misspelt_encoder_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean resnet18"):
        build_encoder("resnet-18")
