"""Reading a taxonomy file."""

import io
import json

import pytest

from apter.errors import InvalidInputError
from apter.taxonomy import read_taxonomy


@pytest.mark.parametrize(
    ("modes", "message"),
    [
        ([], "modes: List should have at least 1"),
        ([{"description": "so " * 25, "keyword": "k"}], r"modes\[0].description: it has 25 words"),
        ([{"id": "A", "description": "x", "keyword": "k"}] * 2, "the ID A is a duplicate"),
    ],
)
def test_invalid_file_error_names_the_cause(modes, message):
    file = io.BytesIO(json.dumps({"modes": modes}).encode())
    with pytest.raises(InvalidInputError, match=message):
        read_taxonomy(file)
