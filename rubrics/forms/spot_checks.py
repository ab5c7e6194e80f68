"""The form that starts a spot check."""

from django import forms

DEFAULT_DEFECT_PERCENT = 10
MAX_DEFECT_PERCENT = 25
DEFAULT_ALLOWED_DEFECTS = 2
MAX_ALLOWED_DEFECTS = 20


class SpotCheckForm(forms.Form):
    limit = forms.IntegerField(
        label="Highest defect rate that you accept, in percent",
        initial=DEFAULT_DEFECT_PERCENT,
        min_value=1,
        max_value=MAX_DEFECT_PERCENT,
    )
    allowed = forms.IntegerField(
        label="Defects that the sample may contain",
        initial=DEFAULT_ALLOWED_DEFECTS,
        min_value=0,
        max_value=MAX_ALLOWED_DEFECTS,
        help_text="Allowing more defects takes a larger sample.",
    )

    @property
    def max_defect_rate(self) -> float:
        """Return `limit` as a fraction: the submitted value if the form is valid, or else the default."""
        percent = self.cleaned_data["limit"] if self.is_valid() else DEFAULT_DEFECT_PERCENT
        return percent / 100

    @property
    def allowed_defects(self) -> int:
        return self.cleaned_data["allowed"] if self.is_valid() else DEFAULT_ALLOWED_DEFECTS
