import pytest

from sb3_goalgan.experiments.changes import parse_changes


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(word, False) for word in ("false", "False", "FALSE", "no", "off")],
        ("None", None),
        ("1e-3", 0.001),
        (".5", 0.5),
        ("100_000", 100_000),
        ("(8, 8)", [8, 8]),
        ("{'fused': False}", {"fused": False}),
        ('"off"', "off"),
        ("auto_0.1", "auto_0.1"),
        ("1,000", "1,000"),
        ("torch.nn:Tanh", "torch.nn:Tanh"),
    ],
)
def test_a_value_means_what_it_does_in_json_or_python(text, value):
    parsed = parse_changes([f"learner.x={text}"])["learner.x"]
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize("text", ["1.10", "true", "null", "[a]", "a=b"])
def test_a_name_is_text_whatever_it_looks_like(text):
    assert parse_changes([f"name={text}"]) == {"name": text}


def test_a_path_that_is_set_again_applies_last():
    assert list(parse_changes(["env.a=1", "env={}", "env.a=2"]).items()) == [("env", {}), ("env.a", 2)]
