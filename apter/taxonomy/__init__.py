"""Error taxonomies: mined from wrong traces, and applied to new ones in two stages."""

from apter.taxonomy.classifier import Classification, Classifier
from apter.taxonomy.modes import FailureMode, Taxonomy, read_taxonomy

__all__ = ["Classification", "Classifier", "FailureMode", "Taxonomy", "read_taxonomy"]
