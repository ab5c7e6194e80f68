"""Every page of the site, with who may open it. A test fails if a URL pattern has no row here."""

from dataclasses import dataclass
from enum import IntEnum

from workspace.models import Role


@dataclass(frozen=True)
class ProjectRoute:
    """A page inside a project, with the minimum role for each method. A method with no role is not allowed."""

    url_name: str
    get: Role | None = None
    post: Role | None = None
    argument: str | None = None
    """The key of the `object_ids` fixture whose value follows the project's slug in the URL."""
    allow_archived: bool = False
    """Whether a POST reaches the view in an archived project."""


class Caller(IntEnum):
    """Each caller can open all that the callers with lower values can."""

    ANONYMOUS = 0
    SIGNED_IN = 1
    SITE_ADMIN = 2


@dataclass(frozen=True)
class SiteRoute:
    """A page outside any project."""

    url_name: str
    minimum_caller: Caller
    methods: tuple[str, ...] = ("GET",)
    arguments: tuple[str, ...] = ()


PROJECT_ROUTES = [
    # Workspace
    ProjectRoute("overview", get=Role.VIEWER),
    ProjectRoute("members", get=Role.ADMIN, post=Role.ADMIN),
    ProjectRoute("member", post=Role.ADMIN, argument="member", allow_archived=True),
    ProjectRoute("withdraw-invitation", post=Role.ADMIN, argument="invitation", allow_archived=True),
    ProjectRoute("models", get=Role.ADMIN),
    ProjectRoute("new-model", get=Role.ADMIN, post=Role.ADMIN),
    ProjectRoute("cpu-preset", post=Role.ADMIN),
    ProjectRoute("model", get=Role.ADMIN, post=Role.ADMIN, argument="connection"),
    ProjectRoute("check-model", post=Role.ADMIN, argument="connection"),
    ProjectRoute("jobs", get=Role.VIEWER),
    ProjectRoute("job", get=Role.VIEWER, argument="job"),
    ProjectRoute("cancel-job", post=Role.EXPERT, argument="job"),
    ProjectRoute("retry-job", post=Role.ADMIN, argument="run_job"),
    ProjectRoute("tokens", get=Role.VIEWER, post=Role.VIEWER),
    ProjectRoute("revoke-token", post=Role.VIEWER, argument="token", allow_archived=True),
    ProjectRoute("project-settings", get=Role.ADMIN, post=Role.ADMIN, allow_archived=True),
    ProjectRoute("audit", get=Role.ADMIN),
    # Criteria
    ProjectRoute("framework", get=Role.VIEWER),
    ProjectRoute("add-node", get=Role.EXPERT, post=Role.EXPERT, argument="level"),
    ProjectRoute("edit-node", get=Role.EXPERT, post=Role.EXPERT, argument="node"),
    ProjectRoute("retire-node", post=Role.EXPERT, argument="node"),
    ProjectRoute("move-node", post=Role.EXPERT, argument="node"),
    ProjectRoute("retired", get=Role.VIEWER),
    ProjectRoute("criterion", get=Role.VIEWER, argument="node"),
    ProjectRoute("criterion-uses", get=Role.VIEWER, argument="node"),
    ProjectRoute("merge", get=Role.EXPERT, post=Role.EXPERT, argument="node"),
    ProjectRoute("split", get=Role.EXPERT, post=Role.EXPERT, argument="node"),
    ProjectRoute("restore", post=Role.EXPERT, argument="node"),
    ProjectRoute("publish", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("affected-rubrics", get=Role.VIEWER),
    ProjectRoute("gaps", get=Role.VIEWER),
    ProjectRoute("releases", get=Role.VIEWER),
    ProjectRoute("import-framework", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("confirm-framework", post=Role.EXPERT),
    ProjectRoute("add-framework-template", post=Role.EXPERT),
    ProjectRoute("export-framework", get=Role.VIEWER),
    ProjectRoute("proposals", get=Role.VIEWER),
    ProjectRoute("propose", get=Role.ANNOTATOR, post=Role.ANNOTATOR),
    ProjectRoute("release", get=Role.VIEWER, argument="number"),
    ProjectRoute("proposal", get=Role.EXPERT, post=Role.EXPERT, argument="proposal"),
    # Rubrics
    ProjectRoute("new-query", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("next-rubric", get=Role.VIEWER, argument="query"),
    ProjectRoute("link-items", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("refresh-items", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("stages", get=Role.VIEWER, argument="generation_task"),
    ProjectRoute("prompts", get=Role.VIEWER, post=Role.EXPERT),
    ProjectRoute("spot-checks", get=Role.VIEWER, post=Role.EXPERT),
    ProjectRoute("spot-check", get=Role.VIEWER, post=Role.EXPERT, argument="spot_check"),
    ProjectRoute("rubric-checks", get=Role.VIEWER),
    ProjectRoute("query-checks", get=Role.VIEWER, argument="query"),
    ProjectRoute("preview-rubric", get=Role.EXPERT, post=Role.EXPERT, argument="rubric"),
    ProjectRoute("rubrics", get=Role.VIEWER),
    ProjectRoute("query", get=Role.VIEWER, argument="query"),
    ProjectRoute("edit-rubric", get=Role.EXPERT, post=Role.EXPERT, argument="query"),
    ProjectRoute("decide-rubric", post=Role.EXPERT, argument="query"),
    ProjectRoute("generate", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("generation", get=Role.VIEWER, argument="generation"),
    # Judging
    ProjectRoute("responses", get=Role.VIEWER),
    ProjectRoute("response", get=Role.VIEWER, argument="response"),
    ProjectRoute("response-reviews", get=Role.VIEWER, argument="response"),
    ProjectRoute("sample", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("judge", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("verdict-call", get=Role.VIEWER, argument="verdict"),
    ProjectRoute("judges", get=Role.VIEWER),
    ProjectRoute("new-cascade", get=Role.ADMIN, post=Role.ADMIN),
    ProjectRoute("new-panel", get=Role.ADMIN, post=Role.ADMIN),
    ProjectRoute("retry-unscored", post=Role.EXPERT, argument="judge"),
    # Error taxonomy
    ProjectRoute("taxonomy", get=Role.VIEWER),
    ProjectRoute("mine", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("classify", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("import-taxonomy", post=Role.EXPERT),
    ProjectRoute("taxonomy-version", get=Role.VIEWER, post=Role.EXPERT, argument="number"),
    ProjectRoute("taxonomy-traces", get=Role.VIEWER),
    ProjectRoute("new-mode", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("mode", get=Role.VIEWER, post=Role.EXPERT, argument="mode"),
    # Annotation
    ProjectRoute("review-queue", get=Role.ANNOTATOR),
    ProjectRoute("assign-reviews", post=Role.ANNOTATOR),
    ProjectRoute("start-response-review", post=Role.ANNOTATOR, argument="response"),
    ProjectRoute("review", post=Role.ANNOTATOR, argument="review"),
    ProjectRoute("skip-blind-tasks", post=Role.ANNOTATOR),
    ProjectRoute("my-reviews", get=Role.ANNOTATOR),
    ProjectRoute("team", get=Role.EXPERT),
    ProjectRoute("assignment", get=Role.EXPERT, post=Role.EXPERT, argument="member"),
    ProjectRoute("review-settings", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("new-candidate", get=Role.EXPERT, post=Role.EXPERT, argument="judge"),
    ProjectRoute("candidate", get=Role.VIEWER, argument="candidate"),
    ProjectRoute("activate-judge", post=Role.ADMIN, argument="judge"),
    ProjectRoute("defects", get=Role.VIEWER),
    ProjectRoute("defect", post=Role.EXPERT, argument="defect"),
    ProjectRoute("agreement", get=Role.VIEWER),
    ProjectRoute("agreement-cases", get=Role.VIEWER, argument="judge"),
    # Training
    ProjectRoute("dashboard", get=Role.VIEWER),
    ProjectRoute("runs", get=Role.VIEWER),
    ProjectRoute("launch", get=Role.ADMIN, post=Role.ADMIN),
    ProjectRoute("run", get=Role.VIEWER, argument="number"),
    ProjectRoute("run-preflight", get=Role.ADMIN, post=Role.ADMIN, argument="preflight"),
    ProjectRoute("compare-runs", get=Role.VIEWER),
    ProjectRoute("pause-run", post=Role.ADMIN, argument="number"),
    ProjectRoute("control-run", post=Role.ADMIN, argument="number"),
    ProjectRoute("start-run-manually", post=Role.ADMIN, argument="number"),
    ProjectRoute("finish-run", post=Role.ADMIN, argument="number"),
    ProjectRoute("run-rollouts", get=Role.VIEWER, argument="number"),
    ProjectRoute("run-samples", get=Role.VIEWER, argument="number"),
    ProjectRoute("snapshot", get=Role.ADMIN, post=Role.ADMIN, argument="snapshot"),
    ProjectRoute("evaluations", get=Role.VIEWER),
    ProjectRoute("new-evaluation", get=Role.EXPERT, post=Role.EXPERT),
    ProjectRoute("evaluation", get=Role.VIEWER, argument="evaluation"),
    # Exchange
    ProjectRoute("import", get=Role.ADMIN, post=Role.ADMIN),
    ProjectRoute("upload", get=Role.ADMIN, post=Role.ADMIN, argument="upload"),
    ProjectRoute("erase-query", get=Role.ADMIN, post=Role.ADMIN, argument="query", allow_archived=True),
    ProjectRoute("delete-project", post=Role.ADMIN, allow_archived=True),
    ProjectRoute("export", get=Role.ADMIN),
]

SITE_ROUTES = [
    SiteRoute("health", Caller.ANONYMOUS),
    SiteRoute("case-schema", Caller.ANONYMOUS),
    SiteRoute("verl-reward", Caller.ANONYMOUS),
    SiteRoute("oidc", Caller.ANONYMOUS),
    SiteRoute("oidc-return", Caller.ANONYMOUS),
    SiteRoute("sign-in", Caller.ANONYMOUS, methods=("GET", "POST")),
    SiteRoute("sign-out", Caller.ANONYMOUS, methods=("POST",)),
    SiteRoute("forgot-password", Caller.ANONYMOUS, methods=("GET", "POST")),
    SiteRoute("password_reset_confirm", Caller.ANONYMOUS, arguments=("MQ", "token")),
    SiteRoute("join", Caller.ANONYMOUS, methods=("GET", "POST"), arguments=("token",)),
    SiteRoute("home", Caller.SIGNED_IN),
    SiteRoute("account", Caller.SIGNED_IN, methods=("GET", "POST")),
    SiteRoute("example", Caller.SITE_ADMIN, methods=("POST",)),
    SiteRoute("import-project", Caller.SITE_ADMIN, methods=("GET", "POST")),
    SiteRoute("users", Caller.SITE_ADMIN, methods=("GET", "POST")),
    SiteRoute("site-health", Caller.SITE_ADMIN),
]
