"""Audit entries as sentences."""

from collections import defaultdict

from workspace.models import Role

MAX_LISTED_VALUES = 10

# A key is a whole action, or a subject for all of its verbs. A placeholder is `verb` or a key of the entry's details.
# A review's details hold its verdicts, which no message may show: a blind check may still hide them.
AUDIT_MESSAGES = {
    "account.changed": "Changed the account {name}: {change}",
    "account.reset_link": "Created a password reset link for {name}",
    "assignment.changed": "Changed the sub-domains of {member}",
    "assignment.narrowed": "Left the sub-domain {subdomain}",
    "blind_tasks.given_up": "Skipped their blind checks",
    "candidate.requested": "Requested an improved version of {judge}",
    "cases.imported": "Imported {file}",
    "classifying.requested": "Requested classification of responses by {judge}",
    "defect.closed": "A defect was resolved",
    "defect.dismissed": "Dismissed a defect",
    "desk.set_up": "Set the reviewers for each task to {overlap}, with {audit_percent}% blind",
    "evaluation.requested": "Requested an evaluation of {name}",
    "framework.published": "Published release {release}",
    "framework": "{verb} criteria: {criteria}",
    "invitation.withdrawn": "Withdrew an invitation",
    "job": "{verb} job {job}",
    "judge.added": "Added the judge {name}",
    "judge.promoted": "Activated the judge {name}",
    "judging.requested": "Requested judging of responses by {judge}",
    "member.changed": "Changed the role of {member} from {old} to {new}",
    "member.invited": "Invited a new {role}",
    "member.joined": "Joined as {role}",
    "mining.requested": "Requested error mining",
    "model.preset_added": "Added the CPU preset",
    "model": "{verb} the model {name}",
    "project.exported": "Exported the project as {format}",
    "project.set_up": "Changed the project's settings. Archived: {archived}. External models forbidden: {local_only}",
    "project": "{verb} the project {name}",
    "prompt.edited": "Edited the prompt of the {role}",
    "proposal": "{verb} proposal {proposal}",
    "query.erased": "Erased a query",
    "query.added": "Added the query {query}",
    "review.submitted": "Submitted a review",
    "review.undone": "Undid a review",
    "rubric.approvals_withdrawn": "Release {release} withdrew the approval of {rubrics} rubrics",
    "rubric": "{verb} version {version} of the rubric of {query}",
    "rubrics": "Requested model generation for {queries} rubrics",
    "run.started_by_hand": "Started run {run} manually",
    "run": "{verb} run {run}",
    "sampling.requested": "Requested responses from {model}",
    "site.restored": "The site was restored from a backup",
    "snapshot.deleted": "Deleted the weights of run {run} at step {step}",
    "spot_check": "{verb} spot check {check}",
    "taxonomy": "{verb} the error taxonomy, version {version}",
    "token": "{verb} the token “{name}”",
}
ACCOUNT_CHANGE_LABELS = {"closed": "deactivated", "reopened": "reactivated"}
"""The words on screen for stored values of the detail `change`."""


def format_audit_entry(action: str, details: dict[str, object]) -> str:
    """Return the sentence for an entry with `action` and `details`. An unknown action is shown by its name."""
    subject, _, verb = action.partition(".")
    template = AUDIT_MESSAGES.get(action) or AUDIT_MESSAGES.get(subject, action)
    values = {name: _format_detail(subject, name, value) for name, value in details.items()}
    values["verb"] = verb.replace("_", " ").capitalize()
    return template.format_map(defaultdict(str, values)) + "."


def _format_detail(subject: str, name: str, value: object) -> str:
    """Format `value`, which is the detail `name` of an action on `subject`."""
    is_role = subject == "member" and name != "member"
    if is_role:
        return Role(value).label.lower() if isinstance(value, int) else "none"
    if subject == "account" and name == "change":
        return ACCOUNT_CHANGE_LABELS.get(str(value), str(value))
    if isinstance(value, list):
        return _format_list(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def _format_list(values: list[object]) -> str:
    """Join the first `MAX_LISTED_VALUES` of `values`, and state how many are omitted."""
    text = ", ".join(map(str, values[:MAX_LISTED_VALUES])) or "none"
    omitted_count = len(values) - MAX_LISTED_VALUES
    if omitted_count > 0:
        return f"{text} and {omitted_count:,} more"
    return text
