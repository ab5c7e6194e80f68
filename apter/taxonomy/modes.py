"""The records of a taxonomy file: a taxonomy and its failure modes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import IO, Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from apter.cases import ANY_ERROR_ITEM, Item, Name, Record, Text
from apter.errors import InvalidInputError, describe_validation_error
from apter.frameworks.criterion import Criterion
from apter.prompts import collapse_whitespace
from apter.text import compute_digest, replace_nul_escapes

MAX_DESCRIPTION_WORDS = 24
MAX_MODES = 2_000
MAX_TAXONOMY_BYTES = 100 * 1024**2


def _validate_description(text: str) -> str:
    word_count = len(text.split())
    if not 0 < word_count <= MAX_DESCRIPTION_WORDS:
        raise ValueError(f"it has {word_count} words, and may have 1 to {MAX_DESCRIPTION_WORDS}")
    return collapse_whitespace(text)


def _validate_keyword(text: str) -> str:
    keyword = collapse_whitespace(text.replace("_", " ")).strip(" .").casefold()
    if not keyword:
        raise ValueError("it is empty")
    return keyword


Description = Annotated[str, Field(max_length=200), AfterValidator(_validate_description)]
Keyword = Annotated[str, Field(max_length=60), AfterValidator(_validate_keyword)]


class Source(BaseModel):
    """A trace that a mode was mined from."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    query: Name
    response: Name
    compressed: Text = ""


class FailureMode(Record):
    """One kind of error that a trace can contain."""

    id: str = Field("", pattern=r"^[A-Za-z0-9_-]{0,100}$")
    description: Description
    keyword: Keyword
    details: str = Field("", max_length=4_000, description="How to verify it.")
    enabled: bool = True
    sources: list[Source] = []
    former: list[str] = Field([], description="Its earlier descriptions, and those of the modes merged into it.")

    @property
    def item(self) -> Item:
        """The penalty item that a judge checks. Its ID changes with its text, because a verdict belongs to one text."""
        text = f"{self.description} To verify: {self.details}" if self.details else self.description
        return Item(id=f"{self.id}.{compute_digest(text, length=4)}", text=text, weight=-1, criterion=self.id)

    @property
    def fingerprint(self) -> str:
        """A digest of the fields that a user can edit."""
        return compute_digest(self.description, self.keyword, self.details)

    @property
    def query_ids(self) -> set[str]:
        return {source.query for source in self.sources}

    def to_criterion(self) -> Criterion:
        return Criterion(id=self.id, name=self.description, definition=self.details, domain=self.keyword, weight=-1)

    def merge_modes(self, others: Sequence["FailureMode"]) -> Self:
        """Return a copy with the sources of `others` added to `sources`, and their descriptions to `former`."""
        sources = list(self.sources)
        descriptions = list(self.former)
        for other in others:
            sources += other.sources
            descriptions += [other.description, *other.former]
        distinct_sources = list(dict.fromkeys(sources))
        former = [description for description in dict.fromkeys(descriptions) if description != self.description]
        return self.model_copy(update={"sources": distinct_sources, "former": former})

    def matches_description(self, description: str) -> bool:
        """Return whether `description` is this mode's current description or a former one, after normalization."""
        return normalize_description(description) in map(normalize_description, [self.description, *self.former])


NO_ANSWER_MODE = FailureMode(
    id="NO-ANSWER", description="Gives up, or stops without stating any answer.", keyword="no answer"
)
_RESERVED_MODE_IDS = (ANY_ERROR_ITEM.criterion, NO_ANSWER_MODE.id)


class Taxonomy(Record):
    """A list of failure modes, at least one of which is enabled."""

    modes: list[FailureMode] = Field(min_length=1, max_length=MAX_MODES)
    tuned_on: list[Name] = Field([], description="The queries that it was mined from or pruned on.")

    @model_validator(mode="after")
    def _validate_and_assign_ids(self) -> Self:
        id_counts = Counter(mode.id for mode in self.modes if mode.id)
        for mode_id, id_count in id_counts.items():
            if id_count > 1 or mode_id in _RESERVED_MODE_IDS:
                raise ValueError(f"the ID {mode_id} is a duplicate or is reserved")
        if not self.enabled_modes:
            raise ValueError("at least one mode must be enabled")
        unused_ids = generate_unused_mode_ids(id_counts)
        self.modes = [mode if mode.id else mode.model_copy(update={"id": next(unused_ids)}) for mode in self.modes]
        return self

    @property
    def enabled_modes(self) -> list[FailureMode]:
        return [mode for mode in self.modes if mode.enabled]

    def group_by_keyword(self) -> dict[str, list[FailureMode]]:
        """Group the enabled modes by keyword."""
        modes_by_keyword = defaultdict(list)
        for mode in self.enabled_modes:
            modes_by_keyword[mode.keyword].append(mode)
        return dict(modes_by_keyword)

    def prune_modes(self, enabled_ids: Collection[str], tuned_on: Collection[str]) -> "Taxonomy":
        """Return a copy in which only `enabled_ids` are enabled, with the query IDs `tuned_on` added."""
        modes = [mode.model_copy(update={"enabled": mode.id in enabled_ids}) for mode in self.modes]
        return Taxonomy(modes=modes, tuned_on=sorted({*self.tuned_on, *tuned_on}))

    def to_json(self) -> str:
        """Serialize the taxonomy as a file that `read_taxonomy` reads."""
        return self.model_dump_json(indent=2, exclude_defaults=True) + "\n"


def normalize_description(description: str) -> str:
    """Remove letter case and final full stops from `description`, for comparison."""
    return description.casefold().rstrip(".")


def generate_unused_mode_ids(used_ids: Collection[str]) -> Iterator[str]:
    """Yield M-001, M-002 and so on, skipping `used_ids`."""
    mode_ids = (f"M-{number:03}" for number in count(1))
    return (mode_id for mode_id in mode_ids if mode_id not in used_ids)


def read_taxonomy(file: IO[bytes]) -> Taxonomy:
    """Read a taxonomy from the JSON `file`, or raise `InvalidInputError`."""
    content = file.read(MAX_TAXONOMY_BYTES + 1)
    if len(content) > MAX_TAXONOMY_BYTES:
        raise InvalidInputError(f"A taxonomy file is at most {MAX_TAXONOMY_BYTES >> 20} MB.")
    try:
        return Taxonomy.model_validate_json(replace_nul_escapes(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise InvalidInputError("The taxonomy is not UTF-8 text.") from None
    except ValidationError as error:
        raise InvalidInputError(f"The taxonomy: {describe_validation_error(error)}") from None
