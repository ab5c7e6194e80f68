"""URL patterns of the workspace app's pages."""

from django.contrib.auth.views import LogoutView
from django.urls import include, path

from workspace.views import accounts, connections, jobs, members, oidc, projects, site, tokens

project_patterns = [
    path("members/", members.list_members, name="members"),
    path("members/<int:id>/", members.change_member, name="member"),
    path("invitations/<int:id>/withdraw/", members.withdraw_invitation, name="withdraw-invitation"),
    path("models/", connections.list_connections, name="models"),
    path("models/new/", connections.edit_connection, name="new-model"),
    path("models/cpu-preset/", connections.add_preset_connections, name="cpu-preset"),
    path("models/<int:id>/", connections.edit_connection, name="model"),
    path("models/<int:id>/check/", connections.request_connection_check, name="check-model"),
    path("settings/", projects.edit_settings, name="project-settings"),
    path("settings/audit/", projects.list_audit_entries, name="audit"),
    path("tokens/", tokens.list_tokens, name="tokens"),
    path("tokens/<int:id>/revoke/", tokens.revoke_token, name="revoke-token"),
    path("jobs/", jobs.list_jobs, name="jobs"),
    path("jobs/<int:id>/", jobs.show_job, name="job"),
    path("jobs/<int:id>/cancel/", jobs.cancel_job, name="cancel-job"),
    path("jobs/<int:id>/retry/", jobs.retry_job, name="retry-job"),
]
urlpatterns = [
    path("", projects.list_projects, name="home"),
    path("healthz", site.check_health, name="health"),
    path("sign-in/", accounts.SignInView.as_view(), name="sign-in"),
    path("sign-in/oidc/", oidc.start_oidc_login, name="oidc"),
    path("sign-in/oidc/return/", oidc.finish_oidc_login, name="oidc-return"),
    path("account/", accounts.AccountView.as_view(), name="account"),
    path("password/", accounts.ForgotPasswordView.as_view(), name="forgot-password"),
    path("password/<uidb64>/<token>/", accounts.SetPasswordView.as_view(), name="password_reset_confirm"),
    path("people/", site.list_users, name="users"),
    path("health/", site.show_site_health, name="site-health"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("join/<str:token>/", accounts.join_by_invitation, name="join"),
    path("p/<slug:slug>/", include(project_patterns)),
]
