import time

import pytest

from mlflow_pseudo_odds import PseudoOddsError
from mlflow_pseudo_odds.describe.review.verdict import FEATURE_RULES, MODEL_RULES
from mlflow_pseudo_odds.options import Options, Policy, Rules
from mlflow_pseudo_odds.options.policy import QUALIFIERS

LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "credit.yaml").write_text(text)
        return Options.parse({"policy": tmp_path / "credit.yaml"}).policy

    return read


def test_every_rule_has_a_checker():
    assert FEATURE_RULES.keys() == Rules.model_fields.keys() - QUALIFIERS.keys()
    assert MODEL_RULES.keys() == Policy.model_fields.keys() - {"target_class", "features"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAUGHS + "? *a11\n: 1", "aliases expand"),
        (f"a: &a {'x' * 100_000}\nforbidden: [{'*a, ' * 9_000}]", "aliases expand"),
        ("forbidden: &a [*a]", "aliases expand"),
        ("[" * 3_000 + "]" * 3_000, "nested"),
        ("? [a]\n: 1", "where a name belongs"),
        ("#" * 300_000, "at most 200,000 bytes"),
        ("- monotone", "Invalid policy"),
    ],
    ids=["laughs", "long", "circle", "brackets", "key", "large", "list"],
)
def test_a_file_that_would_grow_without_bound_is_refused_at_once(read, text, message):
    start = time.process_time()
    with pytest.raises(PseudoOddsError, match=message):
        read(text)
    assert time.process_time() - start < 5


def test_features_may_share_rules_by_an_alias(read):
    policy = read("features:\n  a: &down {monotone: decreasing}\n  b: *down")
    assert policy.features["b"].monotone == "decreasing"


def test_the_digest_is_of_the_rules_and_not_of_their_layout(read):
    first = read("forbidden: [sex]\nfeatures: {a: {max_odds_span: 2}}")
    second = read("# ours\nfeatures:\n  a: {max_odds_span: 2.0}\nforbidden: sex")
    third = read("forbidden: [sex]\nfeatures: {a: {max_odds_span: 3}}")
    assert first.digest == second.digest != third.digest
    assert first.file_name == "credit.yaml"
