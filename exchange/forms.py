"""Forms for uploads, import options, exports and project archives."""

from django import forms
from django.http import QueryDict
from pydantic.fields import FieldInfo

from apter.formats.columns import Columns
from exchange.models import ImportOptions, ImportPreview
from exchange.selectors.exports import EXPORT_FORMATS
from rubrics.forms.queries import SPLIT_CHOICES
from workspace.actions.projects import MAX_PROJECT_NAME_LENGTH

COLUMN_FIELD_PREFIX = "column_"


class UploadForm(forms.Form):
    file = forms.FileField(required=False, help_text="CSV, .xlsx, JSON, JSON Lines or parquet, up to 1 GB.")
    data_set = forms.CharField(
        label="Or a data set on Hugging Face", required=False, help_text="OWNER/NAME, or OWNER/NAME:CONFIGURATION."
    )

    def clean(self) -> None:
        """Require exactly one of the file and the data set."""
        if not self.errors and bool(self.cleaned_data["file"]) == bool(self.cleaned_data["data_set"]):
            self.add_error(None, "Choose a file, or else name a data set.")


class ImportOptionsForm(forms.Form):
    """The options for a previewed file. For a table, it also has one field for each field of `Columns`."""

    split = forms.ChoiceField(
        label="Split of its queries", required=False, choices=[("", "As the file says, else train"), *SPLIT_CHOICES[1:]]
    )
    hold_out = forms.BooleanField(
        label="Hold out a fifth of them from training",
        required=False,
        help_text="This applies to new queries that have no split. An evaluation needs some that were not trained on.",
    )
    approve = forms.BooleanField(
        label="Experts have approved these rubrics",
        required=False,
        help_text="Otherwise they are imported as drafts, unless the file gives their status.",
    )

    def __init__(self, preview: ImportPreview, options: ImportOptions, data: QueryDict | None) -> None:
        super().__init__(data, initial=options.model_dump())
        if preview.columns:
            for name, field_info in Columns.model_fields.items():
                self.fields[COLUMN_FIELD_PREFIX + name] = _build_column_field(field_info, preview.headings)
                self.initial[COLUMN_FIELD_PREFIX + name] = getattr(preview.columns, name)

    @property
    def column_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(COLUMN_FIELD_PREFIX)]

    def build_options(self, skip_bad_rows: bool) -> ImportOptions:
        """Build the options from the validated form."""
        headings = {
            field.name.removeprefix(COLUMN_FIELD_PREFIX): self.cleaned_data[field.name] for field in self.column_fields
        }
        return ImportOptions(
            columns=Columns(**headings) if headings else None,
            split=self.cleaned_data["split"],
            hold_out=self.cleaned_data["hold_out"],
            approve=self.cleaned_data["approve"],
            skip_bad_rows=skip_bad_rows,
        )


class ExportForm(forms.Form):
    format = forms.ChoiceField(
        choices=[(name, file_type.label) for name, file_type in EXPORT_FORMATS.items()], required=False
    )
    split = forms.ChoiceField(choices=SPLIT_CHOICES, required=False, label="Queries")


class ProjectArchiveForm(forms.Form):
    file = forms.FileField(label="A project's archive", widget=forms.FileInput({"accept": ".zip"}))
    new_name = forms.CharField(
        required=False, max_length=MAX_PROJECT_NAME_LENGTH, help_text="Leave it empty to keep the name in the archive."
    )


def _build_column_field(field_info: FieldInfo, headings: list[str]) -> forms.ChoiceField:
    """Build a choice among `headings` for one field of `Columns`: of several if that field is a list."""
    choices = [(heading, heading) for heading in headings]
    label = field_info.title
    help_text = field_info.description or ""
    if isinstance(field_info.default, list):
        return forms.MultipleChoiceField(label=label, required=False, choices=choices, help_text=help_text)
    return forms.ChoiceField(label=label, required=False, choices=[("", "None"), *choices], help_text=help_text)
