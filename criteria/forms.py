"""Forms for editing, importing and publishing the framework, and for proposals."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from django import forms

from apter.frameworks.criterion import MAX_NAME_LENGTH, MAX_WEIGHT
from criteria.models import CONTENT_FIELDS, Level, Node, Proposal
from criteria.selectors.framework import TreeEntry
from workspace.forms.fields import LargeSelect, build_prose_field

MIN_SPLIT_PARTS = 2
MAX_SPLIT_PARTS = 4
MAX_RELEASE_NOTE_LENGTH = 500

FormData = Mapping[str, Any] | None


class WeightField(forms.FloatField):
    """A non-zero number between `-max_weight` and `max_weight`."""

    def __init__(self, max_weight: int, **options: Any) -> None:
        super().__init__(initial=1, min_value=-max_weight, max_value=max_weight, **options)

    def prepare_value(self, value: object) -> object:
        """Display 2.0 as 2."""
        return f"{value:.15g}" if isinstance(value, float) else value

    def validate(self, value: float) -> None:
        super().validate(value)
        if value == 0:
            raise forms.ValidationError("A weight cannot be 0.")


class NodeField(forms.ChoiceField):
    """Selects the node of one of `entries`. With `empty_label`, a blank choice comes first."""

    def __init__(
        self, label: str, entries: Iterable[TreeEntry], *, empty_label: str = "", required: bool = True
    ) -> None:
        self._entries_by_id = {str(entry.node.id): entry for entry in entries}
        choices = [(node_id, entry.path) for node_id, entry in self._entries_by_id.items()]
        if empty_label:
            choices.insert(0, ("", empty_label))
        super().__init__(label=label, widget=LargeSelect, choices=choices, required=required)

    def clean(self, value: object) -> Node | None:
        node_id = super().clean(value)
        return self._entries_by_id[node_id].node if node_id else None


def iter_parent_candidates(tree: list[TreeEntry], level: int) -> Iterator[TreeEntry]:
    """Yield the groups of `tree` that can contain a node of `level`."""
    return (entry for entry in tree if entry.node.level < level)


def iter_other_criteria(tree: list[TreeEntry], node: Node | None) -> Iterator[TreeEntry]:
    """Yield the criteria of `tree` except `node`."""
    return (entry for entry in tree if entry.node.is_criterion and entry.node != node)


def _build_merge_target_field(tree: list[TreeEntry], node: Node | None) -> NodeField:
    return NodeField("Merge into", iter_other_criteria(tree, node), empty_label="Choose one")


class NameAndScopeForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH)
    definition = build_prose_field("Scope", rows=3, help_text="What it covers, in words that fit any query.")


class NodeForm(NameAndScopeForm):
    """Edits `node`, or adds it if it is unsaved. A group has only a name, and a domain has no parent."""

    met_example = build_prose_field("Example of meeting it", required=False)
    unmet_example = build_prose_field("Example of failing it", required=False)
    weight = WeightField(MAX_WEIGHT, label="Default weight", help_text="Negative for a fault that costs points.")
    revision = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, tree: list[TreeEntry], node: Node, data: FormData) -> None:
        super().__init__(data, initial=forms.model_to_dict(node, [*CONTENT_FIELDS, "parent", "revision"]))
        self.fields["definition"].required = node.is_scope_required
        if not node.is_criterion:
            for field in set(CONTENT_FIELDS) - {"name"}:
                del self.fields[field]
        if node.level != Level.DOMAIN:
            self.fields["parent"] = NodeField("Belongs under", iter_parent_candidates(tree, node.level))

    @property
    def content(self) -> dict[str, Any]:
        return {field: self.cleaned_data[field] for field in CONTENT_FIELDS if field in self.fields}


class MergeForm(forms.Form):
    def __init__(self, tree: list[TreeEntry], node: Node, data: FormData) -> None:
        super().__init__(data)
        self.fields["into"] = _build_merge_target_field(tree, node)


SplitFormSet = forms.formset_factory(
    NameAndScopeForm,
    extra=MAX_SPLIT_PARTS - MIN_SPLIT_PARTS,
    min_num=MIN_SPLIT_PARTS,
    validate_min=True,
    max_num=MAX_SPLIT_PARTS,
    validate_max=True,
)


class ProposalForm(NameAndScopeForm):
    """The fields for the kind of `proposal`. An unsaved one is being written, and a saved one is being accepted."""

    def __init__(self, tree: list[TreeEntry], proposal: Proposal, data: FormData) -> None:
        node = proposal.criterion
        initial = {**proposal.proposed_content, "target": proposal.target_id, "revision": node.revision if node else 0}
        super().__init__(data, initial=initial, auto_id=f"proposal{proposal.id or ''}_%s")

        if proposal.kind in (Proposal.Kind.MERGE, Proposal.Kind.RETIRE):
            self.fields.clear()
        if proposal.kind == Proposal.Kind.ADD:
            self.fields["target"] = NodeField(
                "Belongs under",
                iter_parent_candidates(tree, Level.CRITERION),
                empty_label=f"A new group: {proposal.group}" if proposal.group else "",
                required=not proposal.group,
            )
        if proposal.kind == Proposal.Kind.MERGE:
            self.fields["target"] = _build_merge_target_field(tree, node)
        if proposal.id:
            self.fields["revision"] = forms.IntegerField(widget=forms.HiddenInput)
        else:
            self.fields["note"] = build_prose_field("Why")


class PublishForm(forms.Form):
    note = forms.CharField(label="What changed", required=False, max_length=MAX_RELEASE_NOTE_LENGTH)
    # The digest of the draft that the page showed.
    seen = forms.CharField(required=False, widget=forms.HiddenInput)


class ImportForm(forms.Form):
    file = forms.FileField(
        help_text="A spreadsheet (.xlsx), CSV or JSON.",
        widget=forms.FileInput({"accept": ".xlsx,.csv,.tsv,.txt,.json"}),
    )
    retire_rest = forms.BooleanField(label="Retire the criteria that are not in the file", required=False)
