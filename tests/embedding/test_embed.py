import numpy as np
import pytest
import torch

from labelmend.embedding import embed as embed_module
from labelmend.embedding import inference
from labelmend.embedding.embed import embed
from labelmend.errors import InputError
from labelmend.models.encoders import build_encoder

CPU = torch.device("cpu")


@pytest.fixture
def pixels():
    return build_encoder("pixels")


def pixel_vectors(arrays):
    scaled = (np.asarray(arrays, np.float32) / 255 - 0.5) / 0.25
    return scaled.transpose(0, 3, 1, 2).reshape(len(arrays), -1).astype(np.float16)


def test_only_new_content_is_embedded(pictures, arrays, pixels):
    embed(pictures(arrays[:8]), pixels)
    more = pictures(arrays[::-1])
    result = embed(more, pixels)
    assert more.opened == [0, 1, 2, 3]
    assert result.computed == 4
    np.testing.assert_array_equal(result.vectors, pixel_vectors(arrays[::-1]))


def test_a_cached_run_prepares_no_model(pictures, arrays, pixels, monkeypatch):
    embed(pictures(arrays), pixels)
    monkeypatch.delattr(embed_module, "infer")
    assert embed(pictures(arrays), pixels).computed == 0


def test_copies_are_embedded_once(pictures, arrays, pixels):
    images = pictures(arrays[[0, 1, 0, 2, 1]])
    result = embed(images, pixels)
    assert images.opened == [0, 1, 3]
    assert result.digests == [images.digest(row).hex() for row in range(5)]
    np.testing.assert_array_equal(result.vectors, pixel_vectors(images.arrays))


def test_unreadable_images_keep_their_rows_and_are_not_cached(pictures, arrays, pixels):
    broken = np.arange(3)
    for _ in range(2):
        result = embed(pictures([None, arrays[0], broken, None, broken]), pixels)
        assert result.unreadable == {0: "missing", 2: "broken", 3: "missing", 4: "broken"}
        assert result.vectors.any(1).tolist() == [False, True, False, False, False]
        assert [digest is not None for digest in result.digests] == result.vectors.any(1).tolist()


def test_other_weights_or_preprocessing_embed_again(pictures, arrays):
    def computed(**options):
        return embed(pictures(arrays[:2]), build_encoder("small-cnn", **options)).computed

    assert [computed(), computed(seed=1), computed(size=16), computed()] == [2, 2, 2, 0]


def test_an_interrupted_run_goes_on(pictures, arrays, pixels, monkeypatch):
    def interrupt(row):
        if row == 7:
            raise KeyboardInterrupt

    monkeypatch.setitem(inference.BATCH_PIXELS, "float32", 1)
    with pytest.raises(KeyboardInterrupt):
        embed(pictures(arrays, interrupt), pixels)
    assert embed(pictures(arrays), pixels).computed == 5


def test_an_image_edited_meanwhile_is_not_cached_as_its_old_self(pictures, arrays, pixels):
    edited = pictures(arrays[:2], lambda row: edited.arrays.__setitem__(1, arrays[5]))
    embed(edited, pixels)
    result = embed(pictures(arrays[:2]), pixels)
    np.testing.assert_array_equal(result.vectors, pixel_vectors(arrays[:2]))


def test_a_large_result_is_mapped_from_disk(pictures, arrays, pixels, monkeypatch):
    monkeypatch.setattr(embed_module, "MOST_BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr(embed_module, "_CHUNK_ROWS", 5)
    vectors = embed(pictures([*arrays, *arrays]), pixels).vectors
    assert isinstance(vectors, np.memmap)
    np.testing.assert_array_equal(vectors, pixel_vectors([*arrays, *arrays]))


@pytest.mark.parametrize("kind", ["transformer", "small-cnn"])
def test_an_embedding_does_not_depend_on_its_batch(pictures, arrays, transformer, kind):
    encoder = transformer() if kind == "transformer" else build_encoder(kind)

    def vectors(rows):
        batches = inference.infer(pictures(arrays), np.array(rows), encoder, CPU)
        return np.concatenate([batch.vectors for batch in batches])

    together = vectors(range(12))
    np.testing.assert_array_equal(vectors(range(11, -1, -1)), together[::-1])
    np.testing.assert_array_equal(vectors([5]), together[[5]])


def test_the_caller_keeps_its_encoder_threads_and_generator(pictures, arrays):
    encoder, threads = build_encoder("small-cnn").train(), torch.get_num_threads()
    weights = {name: tensor.clone() for name, tensor in encoder.state_dict().items()}
    state = torch.get_rng_state()
    torch.set_num_threads(2)
    try:
        embed(pictures(arrays), encoder)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert encoder.training
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(encoder.state_dict(), weights, rtol=0, atol=0)


def test_features_that_are_not_finite_are_refused(pictures, arrays, transformer):
    encoder = transformer()
    encoder.network.norm.weight.data[0] = torch.nan
    with pytest.raises(InputError, match="not finite"):
        embed(pictures(arrays), encoder)


@pytest.mark.parametrize("gain", [1, 1e7], ids=["in range", "overflowing float16"])
@pytest.mark.parametrize("device", ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def test_half_precision_matches_float32(pictures, arrays, transformer, gain, device):
    encoder, images, rows = transformer().to(device), pictures(arrays), np.arange(12)
    encoder.network.patch_embed.proj.weight.data *= gain
    batches = inference._on_accelerator(images, rows, encoder, 5, torch.device(device))
    decoded = torch.from_numpy(inference.decode(images, rows, 64).pixels).permute(0, 3, 1, 2)
    expected = encoder(decoded.to(device)).detach().cpu()
    np.testing.assert_allclose(np.concatenate([b.vectors for b in batches]), expected, atol=0.02)


def test_float32_features_are_the_encoders_own(pictures, arrays, transformer):
    encoder, images, rows = transformer(), pictures(arrays), np.arange(12)
    found = [features for _, features in inference.infer_float32(images, rows, encoder, CPU)]
    decoded = torch.from_numpy(inference.decode(images, rows, 64).pixels).permute(0, 3, 1, 2)
    torch.testing.assert_close(torch.cat(found), encoder(decoded), atol=1e-4, rtol=0)
    assert type(encoder.network.blocks[0].mlp.fc1) is torch.nn.Linear
