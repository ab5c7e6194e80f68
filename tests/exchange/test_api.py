"""The API's routes for uploads, archives and erasure. tests/exchange/format_1 compares its GET routes."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.archives import build_project_archive
from tests.support.samples import build_case
from workspace.models import Project, User


def upload_table(admin, text):
    file = SimpleUploadedFile("table.csv", text.encode())
    return admin.client.post("/api/projects/clinic/uploads", {"file": file}).json()


def test_a_new_upload_has_no_preview(admin):
    upload = upload_table(admin, "query\nWhy?\n")
    assert upload == {"id": upload["id"], "name": "table.csv", "options": {}, "job": None, "preview": None}


def test_a_preview_has_the_wire_names(admin, run_queued_jobs):
    upload_id = upload_table(admin, "query,item,weight\nA?,x,1\nB?,y,heavy\n")["id"]
    admin.call_api("POST", f"uploads/{upload_id}/preview", {})
    run_queued_jobs()
    preview = admin.call_api("GET", f"uploads/{upload_id}").json()["preview"]
    assert preview.keys() == {"layout", "headings", "columns", "counts", "first", "problems", "bad_rows"}


def test_an_upload_is_imported_with_its_options(project, admin, run_queued_jobs):
    upload_id = upload_table(admin, "query\nWhy?\n")["id"]
    admin.call_api("POST", f"uploads/{upload_id}/import", {"split": "test"})
    run_queued_jobs()
    assert project.queries.get().split == "test"


def test_a_data_set_needs_no_request_body(admin):
    response = admin.call_api("POST", "uploads?data_set=owner/name")
    assert response.json()["name"] == "hf:owner/name"


def test_added_cases_are_summarised(admin):
    response = admin.call_api("POST", "cases", {"cases": [build_case()]})
    assert response.json() == {"message": "Added 1 query, 1 rubric, 1 response, 3 verdicts."}


def test_a_query_is_erased_from_an_archived_project(project, admin, add_cases):
    query = add_cases(build_case())
    Project.objects.update(archived=True)
    assert admin.call_api("DELETE", f"queries/{query.id}").json() == []
    assert not project.queries.exists()


def test_a_project_is_deleted_by_its_name(admin):
    assert admin.call_api("POST", "delete?name=Clinic").status_code == 204
    assert not Project.objects.exists()


def test_a_site_admin_imports_a_project_archive(project, admin):
    User.objects.update(is_superuser=True)
    file = SimpleUploadedFile("clinic.zip", build_project_archive(project).getvalue())
    assert admin.client.post("/api/archives?name=Copy", {"file": file}).json()["slug"] == "copy"
