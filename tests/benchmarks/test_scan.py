from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks.distractors import distractors
from tests.made_up_voices import clips, fitted_scorer, prints_of
from voxseek.evaluation.trials import list_trials
from voxseek.scan.index import ScanIndex
from voxseek.training.lists import Clip


def test_distractors_are_new_and_spread_as_the_training_prints_are():
    scorer = fitted_scorer()
    drawn = np.concatenate(list(distractors(scorer, 3000)))
    assert drawn.shape == (3000, scorer.print_bytes)
    assert len({row.tobytes() for row in np.vstack([drawn, scorer.cohort.prints])}) > 3850
    queries = [scorer.query_of(vector) for vector in clips(8, 40, 1)[0]]
    real, made = (
        np.array([query.exact(prints) for query in queries]) for prints in (scorer.cohort.prints, drawn)
    )
    assert made.mean() == pytest.approx(real.mean(), abs=0.2)
    assert made.std() == pytest.approx(real.std(), rel=0.1)


def test_two_phases_and_faiss_both_find_the_voice_among_distractors(tmp_path):
    pytest.importorskip("faiss")
    from benchmarks import faiss_scans, scan

    scorer, (vectors, speakers) = fitted_scorer(), clips(9, 10, 4, noise=1.0)
    listed = [Clip(Path(f"{n}.wav"), str(speaker), str(n)) for n, speaker in enumerate(speakers)]
    dev = scan.Dev(list_trials(listed), vectors, prints_of(vectors))
    sizes = {"print_bytes": scorer.print_bytes, "scan_bytes": scorer.scan_bytes}
    with closing(ScanIndex(tmp_path, **sizes, neural_bytes=0, threads=2)) as scan_index:
        places = scan.fill(scan_index, scorer, dev, 40_000, np.random.default_rng(0))
        hits = scan.true_hits(partial(scan.exhaustive, scan_index, scorer), dev, places, np.arange(0, 40, 4))
        index = faiss_scans.on_codes(scan_index, scorer.codec, threads=2)
        for search in (
            partial(scan.two_phases, scan_index, scorer),
            partial(scan.refined, scan_index, scorer, index, 250),
        ):
            assert scan.recall(search, vectors[::4], hits) == 1
    assert sum(map(len, hits)) == 30
    assert set(index(vectors[0], 4)) == set(places[:4])
    assert abs(scan.compression(dev, scorer)["map_cost_of_compression"]) < 0.01
