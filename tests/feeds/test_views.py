import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional as F
from torchvision.transforms.v2 import functional as reference

from labelmend.feeds.views import ImageViews, crop, recolour


@pytest.fixture
def image():
    torch.manual_seed(0)
    return torch.randint(60, 160, (1, 32, 32, 3), dtype=torch.uint8)


def test_the_weak_view_is_a_padded_crop_and_a_flip_drawn_for_each_row(image):
    padded = np.pad(image[0].permute(2, 0, 1) / 255, [(0, 0), (4, 4), (4, 4)], "symmetric")
    crops = F.unfold(torch.from_numpy(padded)[None], 32)[0].T.reshape(81, 3, 32, 32)
    possible = torch.cat([crops, crops.flip(3)]).flatten(1)
    views = ImageViews(32).weak(image.expand(300, -1, -1, -1)).flatten(1)
    nearest = torch.cdist(views, possible, compute_mode="donot_use_mm_for_euclid_dist").min(1)
    assert nearest.values.max() < 1e-3
    assert len(nearest.indices.unique()) > 120


def test_flips_can_be_turned_off():
    ramp = torch.arange(0, 256, 8, dtype=torch.uint8)[:, None].expand(50, 32, 32, 3)
    views = ImageViews(32, flip=False).weak(ramp)
    assert (views[..., 20] > views[..., 10]).all()


def test_strong_views_differ_between_rows_and_a_fifth_are_grey(image):
    views = ImageViews(32).strong(image.expand(500, -1, -1, -1))
    assert len(views.flatten(1).unique(dim=0)) == 500
    assert (views.std(1).amax((1, 2)) < 1e-5).float().mean() == pytest.approx(0.2, abs=0.06)


def test_a_crop_is_a_bilinear_resize_of_the_window(image):
    x = image.permute(0, 3, 1, 2) / 255
    found = crop(x, torch.tensor([[0.5, 0.5]]), torch.tensor([[0.5, -0.5]]))
    expected = F.interpolate(x[..., :16, 16:], 32, mode="bilinear")
    torch.testing.assert_close(found[..., 1:-1, 1:-1], expected[..., 1:-1, 1:-1])


@pytest.mark.parametrize(("place", "name"), [(0, "brightness"), (1, "contrast"), (2, "saturation")])
def test_colour_factors_are_torchvisions(image, place, name):
    x, factors = image.permute(0, 3, 1, 2) / 255, torch.tensor([[1.0], [1], [1], [0]])
    factors[place] = 1.3
    expected = getattr(reference, f"adjust_{name}")(x, 1.3)
    torch.testing.assert_close(recolour(x, *factors), expected, atol=1e-3, rtol=0)


def test_a_third_of_a_turn_of_hue_makes_red_green():
    red = torch.tensor([1.0, 0, 0]).view(1, 3, 1, 1)
    turned = recolour(red, *torch.tensor([[1.0], [1], [1], [1 / 3]]))
    assert turned.flatten().tolist() == pytest.approx([0, 1, 0], abs=1e-6)


def test_enlarging_on_the_device_is_pillows(image):
    expected = np.array(Image.fromarray(image[0].numpy()).resize((64, 64), Image.BICUBIC))
    assert (
        np.abs(255 * ImageViews(64).plain(image)[0].permute(1, 2, 0).numpy() - expected).max() < 1.5
    )
