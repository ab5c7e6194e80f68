"""Forms that filter and add queries."""

from django import forms

from apter.cases import MAX_TEXT_LENGTH
from rubrics.selectors.queries import QUERY_STATE_LABELS
from workspace.forms.fields import build_prose_field

SPLIT_CHOICES = [("", "Any split"), ("train", "Train"), ("validation", "Validation"), ("test", "Test")]
STATE_CHOICES = [("", "Any state"), *QUERY_STATE_LABELS.items()]
APPROVAL_CHOICES = [("", "Any approval"), ("read", "Read by a person"), ("unread", "By spot check, unread")]


class QueryFilterForm(forms.Form):
    text = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Search the queries"}))
    state = forms.ChoiceField(required=False, choices=STATE_CHOICES)
    split = forms.ChoiceField(required=False, choices=SPLIT_CHOICES)
    approval = forms.ChoiceField(required=False, choices=APPROVAL_CHOICES)
    criterion = forms.CharField(required=False, widget=forms.HiddenInput)
    key = forms.CharField(required=False, widget=forms.HiddenInput)


class QueryForm(forms.Form):
    prompt = build_prose_field("Query", rows=5, max_length=MAX_TEXT_LENGTH)
    reference = build_prose_field("Reference answer", required=False, max_length=MAX_TEXT_LENGTH, help_text="Optional.")
    split = forms.ChoiceField(choices=SPLIT_CHOICES[1:], initial="train")
