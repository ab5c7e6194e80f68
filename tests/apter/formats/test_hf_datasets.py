"""Reading a Hugging Face data set from a directory."""

import pytest

from apter.formats.reading import CaseReader


@pytest.fixture
def dataset():
    from datasets import Dataset, DatasetDict  # Slow to import.

    return DatasetDict(
        {split: Dataset.from_list([{"question": f"{split}?", "answer": "1"}]) for split in ("train", "test")}
    )


def read_questions_and_splits(directory):
    return [(case.question, case.split) for _, case in CaseReader(None, str(directory)).iter_cases()]


def test_splits_are_read_from_a_saved_dataset(dataset, tmp_path):
    dataset.save_to_disk(tmp_path)
    assert read_questions_and_splits(tmp_path) == [("train?", "train"), ("test?", "test")]


def test_splits_are_read_from_parquet_file_names(dataset, tmp_path):
    for split, rows in dataset.items():
        rows.to_parquet(tmp_path / f"{split}.parquet")
    assert read_questions_and_splits(tmp_path) == [("train?", "train"), ("test?", "test")]
