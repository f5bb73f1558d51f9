"""docs/language.md names everything that the language has."""

from pathlib import Path

from fuzzylang.model import SHAPES
from fuzzylang.model.expressions import FUNCTIONS
from fuzzylang.model.settings import CHOICES, KEYS
from fuzzylang.syntax.printer import signature


def test_every_shape_function_and_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "language.md").read_text("utf-8")
    values = [value for allowed in CHOICES.values() for value in allowed]
    words = [*map(signature, SHAPES.values()), *FUNCTIONS, *KEYS, *values]
    assert [word for word in words if f"`{word}`" not in page] == []
