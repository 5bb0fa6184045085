import hashlib
from concurrent.futures import ThreadPoolExecutor

import kaldi_native_fbank as kaldi
import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from onnx.helper import make_node

from tests.tiny_network import write_graph, write_network
from voxseek.audio.synthetic import utterance
from voxseek.errors import InvalidInput, InvalidModel, Unavailable
from voxseek.features.fbank import BANDS, WINDOWS, FbankConfig, log_fbank
from voxseek.neural.prints import quantised, stacked
from voxseek.neural.source import load_network

THREE_D_SPEAKER = {"framework": "3d-speaker", "normalize_samples": "1", "sample_rate": "16000"}


def load(path):
    return load_network(str(path), threads=1)


def pooled(source="feats", target="embs", axis=1):
    return make_node("ReduceMax", [source], [target], axes=[axis], keepdims=0)


def kaldi_fbank(samples, window):
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, BANDS
    bank = kaldi.OnlineFbank(options)
    bank.accept_waveform(16000, samples.tolist())
    return np.array([bank.get_frame(frame) for frame in range(bank.num_frames_ready)])


@pytest.mark.parametrize("window", WINDOWS)
def test_the_filter_bank_is_kaldis(window):
    samples = 32768 * np.concatenate([utterance(0, 1) + 0.01, np.zeros(1234, np.float32)])
    np.testing.assert_allclose(log_fbank(samples, window), kaldi_fbank(samples, window), atol=0.01)


def test_each_print_is_nearest_to_its_own_speaker(network):
    first, second = (stacked([network.embed(utterance(who, 5, seed=n)) for who in range(12)]) for n in (0, 1))
    assert (first @ second.T).argmax(axis=1).tolist() == list(range(12))


@pytest.mark.parametrize("metadata", [{}, THREE_D_SPEAKER])
@pytest.mark.parametrize("gain", [1 / 30, 8])
def test_the_level_changes_nothing(tmp_path, metadata, gain):
    network, samples = load(write_network(tmp_path / "model.onnx", metadata=metadata)), utterance(1, 3)
    first, second = stacked([network.embed(samples), network.embed(samples * gain)])
    assert first @ second > 0.999


@given(decibels=st.integers(-70, 20))
def test_unit_scale_features_ignore_the_level_even_in_empty_bands_and_digital_silence(decibels):
    telephone = soxr.resample(soxr.resample(utterance(1, 1), 16000, 8000), 8000, 16000)
    samples, config = np.pad(telephone, 4000), FbankConfig("povey", unit_scale=True)
    scaled = samples * np.float32(10 ** (decibels / 20))
    np.testing.assert_allclose(config.extract(scaled), config.extract(samples), atol=0.02)


@given(length=st.integers(1, 20_000), level=st.sampled_from([0, 1e-30, 1e-4, 1, 1e6]))
def test_any_finite_samples_give_a_print(network, length, level):
    samples = level * np.random.default_rng(length).standard_normal(length, np.float32)
    assert len(network.embed(samples)) == network.dimension


@pytest.mark.parametrize("samples", [[], [0.1, np.nan], [np.inf]])
def test_other_samples_are_refused(network, samples):
    with pytest.raises(InvalidInput):
        network.embed(np.float32(samples))


def test_threads_share_a_network(network):
    clips = [utterance(speaker, 1 + speaker / 4) for speaker in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(network.embed, clips)) == [network.embed(clip) for clip in clips]


def test_the_id_follows_the_content(tmp_path, network):
    assert load(write_network(tmp_path / "renamed.onnx")).id == network.id
    other = load(write_network(tmp_path / "tiny.onnx", seed=1, dimension=24))
    assert (other.id != network.id, other.dimension) == (True, 24)


@pytest.mark.parametrize(
    ("metadata", "window", "rms"),
    [
        ({}, "hamming", 0.01 * 32768),
        ({"framework": "wespeaker", "normalize_samples": "0"}, "hamming", 0.01 * 32768),
        ({"window_type": "povey"}, "povey", 0.01 * 32768),
        (THREE_D_SPEAKER, "povey", 0.05),
        (THREE_D_SPEAKER | {"window": "hanning"}, "hanning", 0.05),
    ],
)
def test_a_network_gets_the_features_that_its_metadata_asks_for(tmp_path, metadata, window, rms):
    samples = np.pad(utterance(0, 2), 4000)  # Silence sits on the log's floor, and so shows the scale.
    samples /= samples.std()
    network = load(write_graph(tmp_path / "model.onnx", [pooled()], metadata=metadata))
    expected = kaldi_fbank(samples * rms, window)
    expected = quantised((expected - expected.mean(axis=0)).max(axis=0))
    found = network.embed(samples * 0.01)
    np.testing.assert_allclose(np.frombuffer(found, np.int8), np.frombuffer(expected, np.int8), atol=1)


@pytest.mark.parametrize(("metadata", "kept"), [({}, True), (THREE_D_SPEAKER, False)])
def test_format_1s_id_is_kept_only_with_its_features(tmp_path, metadata, kept):
    path = write_network(tmp_path / "model.onnx", metadata=metadata)
    assert (load(path).id == hashlib.sha256(path.read_bytes()).hexdigest()[:16]) == kept


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("window_type", "kaiser"),
        ("sample_rate", "8000"),
        ("normalize_samples", "maybe"),
        ("feature_normalize_type", "per_feature"),
    ],
)
def test_metadata_that_cannot_be_honoured_is_refused(tmp_path, key, value):
    with pytest.raises(InvalidModel, match=value):
        load(write_network(tmp_path / "model.onnx", metadata={key: value}))


def test_a_folder_must_hold_one_model(tmp_path):
    (tmp_path / "config.yaml").touch()
    (tmp_path / "._first.onnx").touch()  # macOS leaves these on foreign disks.
    with pytest.raises(InvalidModel, match="holds 0"):
        load(tmp_path)
    write_network(tmp_path / "first.onnx")
    assert load(tmp_path).name == "first.onnx"
    write_network(tmp_path / "second.onnx")
    with pytest.raises(InvalidModel, match="holds 2"):
        load(tmp_path)


def test_a_missing_file_is_unavailable(tmp_path):
    with pytest.raises(Unavailable, match=r"absent\.onnx"):
        load(tmp_path / "absent.onnx")


@pytest.mark.parametrize("kept", [0, 10, 5000])
def test_a_cut_file_is_refused(tmp_path, kept):
    path = write_network(tmp_path / "model.onnx")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InvalidModel, match="not a whole ONNX model"):
        load(path)


@pytest.mark.parametrize(
    ("nodes", "takes", "cause"),
    [
        ([pooled()], ("batch", "frames", 40), "must take"),
        ([pooled()], ("batch", "samples"), "must take"),
        ([pooled()], (1, 200, BANDS), "fails on"),
        ([make_node("Relu", ["feats"], ["embs"])], None, "must give"),
        ([pooled(axis=2)], None, "depends on the length"),
        (
            [
                make_node("Log", ["feats"], ["log"]),
                make_node("ReduceSum", ["log"], ["sum"]),
                make_node("Flatten", ["sum"], ["embs"]),
            ],
            None,
            "not finite",
        ),
        ([pooled(target="top"), make_node("Sub", ["top", "top"], ["embs"])], None, "same output"),
        ([pooled(target="top"), make_node("ReduceSum", ["top"], ["embs"])], None, "1 dimensions"),
    ],
)
def test_a_model_with_another_interface_is_refused(tmp_path, nodes, takes, cause):
    with pytest.raises(InvalidModel, match=cause):
        load(write_graph(tmp_path / "model.onnx", nodes, takes=takes or ("batch", "frames", BANDS)))
