"""Cases, recorded answers and score files, validated."""

from gatewright.datasets.columns import Columns
from gatewright.datasets.dataset import Dataset, dataset_from, inline_dataset, load_dataset
from gatewright.datasets.recording import Recording, load_recording
from gatewright.datasets.scores import ScoreRow, load_scores

__all__ = [
    "Columns",
    "Dataset",
    "Recording",
    "ScoreRow",
    "dataset_from",
    "inline_dataset",
    "load_dataset",
    "load_recording",
    "load_scores",
]
