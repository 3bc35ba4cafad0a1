import pytest
import torch
from toy import training

from labelmend.engine.defaults import choose_encoder, choose_schedule
from labelmend.engine.presets import PRESETS
from labelmend.engine.settings import read_request
from labelmend.errors import InputError

CPU = torch.device("cpu")


def test_arguments_override_the_file_which_overrides_the_preset(tmp_path):
    config = tmp_path / "run.toml"
    config.write_text('preset = "lc-cpc-cifar10-pairs"\nepochs = 5\nbatch-size = 8', "utf-8-sig")
    settings, options = read_request({"epochs": 2, "seed": None, "temperature": "0.3"}, config)
    assert (settings.epochs, settings.batch_size, settings.learning_rate) == (2, 8, 0.03)
    assert (options.low_threshold, options.temperature) == (0.4, 0.3)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_lends_its_protocol_to_another_method(preset):
    own, baseline = (
        read_request({"preset": preset}),
        read_request({"preset": preset, "method": "ce"}),
    )
    assert own[0].model_copy(update={"method": "ce"}) == baseline[0]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"epoch": 3}, "Did you mean epochs"),
        ({"epochs": 0}, "epochs is 0"),
        ({"learning_rate": "nan"}, "learning_rate is 'nan'"),
        ({"method": "lccpc"}, "Choose one of: mend"),
        ({"method": "ce", "low_threshold": 0.1}, "ce has no setting"),
        ({"preset": "x"}, "no preset 'x'"),
    ],
)
def test_bad_settings_are_named(asked, message):
    with pytest.raises(InputError, match=message):
        read_request(asked)


def test_defaults_follow_the_size_and_length_of_the_run():
    settings, encoder = choose_encoder(read_request({"pretrained": False})[0], 32, CPU)
    assert (settings.encoder, settings.image_size) == ("small-cnn", 32)
    short = choose_schedule(settings.filled(epochs=14), encoder, 1000, CPU)
    long = choose_schedule(settings.filled(epochs=300), encoder, 50_000, CPU)
    assert (short.batch_size, short.warmup_epochs) == (32, 2)
    assert (long.batch_size, long.warmup_epochs) == (256, 10)
    assert short.learning_rate < long.learning_rate


def test_asked_values_are_kept():
    settings = training("ce", learning_rate=0.5, warmup_epochs=0, optimizer="sgd").settings
    assert (settings.learning_rate, settings.warmup_epochs, settings.optimizer) == (0.5, 0, "sgd")


def test_a_preset_that_is_cut_short_is_not_all_warm_up():
    def warmup(**asked):
        settings = read_request({"preset": "lc-cpc-cifar10"} | asked)[0]
        return choose_schedule(settings, None, 1000, CPU).warmup_epochs

    assert [warmup(epochs=100), warmup(epochs=8), warmup(epochs=8, warmup_epochs=8)] == [10, 1, 8]


def test_the_learning_rate_of_a_frozen_run_is_its_heads():
    assert training("ce", frozen=True, learning_rate=0.5).settings.head_learning_rate == 0.5


def test_an_input_is_never_too_small_for_its_encoder():
    asked = {"encoder": "inception_v3", "pretrained": False}
    assert choose_encoder(read_request(asked)[0], 16, CPU)[0].image_size == 224
    with pytest.raises(InputError, match="larger --image-size"):
        choose_encoder(read_request(asked | {"image_size": 32})[0], 16, CPU)
