import huggingface_hub
import pytest
import timm
from timm.models._hub import save_for_hf

from labelmend.errors import InputError
from labelmend.models.encoders import build_encoder


@pytest.mark.parametrize(
    ("name", "side"), [("vit_small_patch14_dinov2.lvd142m", 154), ("test_resnet", 160)]
)
def test_fast_takes_a_smaller_input_of_whole_patches(name, side, tmp_path):
    arguments = {"depth": 1} if "vit" in name else {}
    network = timm.create_model(name, **arguments)
    save_for_hf(network, tmp_path, model_args=arguments, safe_serialization=True)
    assert build_encoder(tmp_path, fast=True).spec.size == side
    assert build_encoder(name, pretrained=False, fast=True).spec.size == side


def test_with_no_network_the_message_gives_the_way_to_a_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"hf download timm/vit_small.*--encoder FOLDER"):
        build_encoder()
