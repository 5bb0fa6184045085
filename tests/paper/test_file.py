import io
import json

import numpy as np

from tests.paper.tiny import tiny_model, tiny_model_bytes
from voxseek.model.file import dump_model

# Each kind and its fields, as 0.1.0 wrote them.
FORMAT_1 = """\
paper/adapted weights offsets widening
paper/background mixtures shortlists top event_mixture dictionaries event_order
paper/codec words gaussians fine relevance
paper/cohort speech speakers sexes held_out impostors
paper/comparer background codec relevance pruning dictionary event_order cohort sex_models \
cohort_prints cohort_z_norms nulls
paper/dictionary size symbols
paper/front-end window warping
paper/mixture weights means covariances
paper/null quantiles log_shares decay
paper/shortlists tree gaussians starts lengths
paper/stored cepstra step events pauses bounds
paper/tree planes children
"""


def test_a_model_is_stored_under_the_names_of_format_1():
    stored = set()

    def note(node):
        if str(node.get("kind")).startswith("paper/"):
            stored.add(" ".join([node["kind"], *node["fields"]]))
        return node

    with np.load(io.BytesIO(tiny_model_bytes())) as arrays:
        json.loads(arrays["manifest"].tobytes(), object_hook=note)
    assert stored == set(FORMAT_1.splitlines())
    assert dump_model(tiny_model()) == tiny_model_bytes()
