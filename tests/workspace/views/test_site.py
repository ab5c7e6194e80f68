"""The site admin's pages."""

from django.test import Client

from tests.support.pages import get_page_text
from workspace.jobs.heartbeat import record_heartbeat
from workspace.models import Role


def issue_api_token(member):
    return member.call_api("POST", "tokens", {"name": "script", "role": Role.VIEWER}).json()["secret"]


def change_account(site_admin, member, change):
    return site_admin.client.post("/people/", {"user": member.user.id, "change": change}, follow=True)


def test_password_reset_link_is_audited(site_admin, expert):
    site_admin.client.post("/people/", {"user": expert.user.id})
    assert "Created a password reset link for expert." in get_page_text(site_admin.client.get("/people/"))


def test_deactivated_account_loses_its_session(site_admin, expert):
    change_account(site_admin, expert, "closed")
    assert expert.call_api("GET", "jobs").status_code == 401


def test_deactivated_account_cannot_use_its_token(site_admin, expert):
    headers = {"Authorization": f"Bearer {issue_api_token(expert)}"}
    change_account(site_admin, expert, "closed")
    assert Client().get("/api/projects/clinic/jobs", headers=headers).status_code == 401


def test_site_admin_can_revoke_all_tokens_of_an_account(site_admin, expert, project):
    issue_api_token(expert)
    assert project.tokens.exists()
    change_account(site_admin, expert, "lost its tokens and linked sign-in")
    assert not project.tokens.exists()


def test_site_admin_cannot_change_their_own_account(site_admin):
    assert "Another site admin" in get_page_text(change_account(site_admin, site_admin, "closed"))


def test_health_page_lists_queues_and_workers(site_admin, enqueue_test_job):
    record_heartbeat(["default"])
    enqueue_test_job()
    page_text = get_page_text(site_admin.client.get("/health/"))
    assert "default 1 0 1" in page_text
    assert "Online" in page_text
