"""What all subcommands share: errors, the import path and the data directory."""

import stat
import subprocess
import sys

import pytest

from tests.support.site import REPOSITORY_ROOT

SHADOWING_MODULES = ["training", "criteria", "workspace", "apter", "django", "datasets", "argparse", "secrets", "json"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "missing.jsonl"], "missing.jsonl: No such file or directory"),
        (["report", "cases.jsonl", "-o", "./cases.jsonl"], "The output would overwrite the input file"),
        (["export", "--project", "Nothing"], "There is no project named Nothing."),
        (["train", "--site", "http://127.0.0.1:1", "--run", "1"], "Set APTER_RUN_TOKEN"),
        (["serve", "--port", "99999"], "--port is 99999"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_1(site, case_file, arguments, message):
    result = site.run_command(*arguments)

    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert result.stderr.startswith(f"apter: {message}")


@pytest.mark.parametrize("python_path", [".", "scripts"])
def test_a_users_own_modules_are_never_imported(site, case_file, python_path):
    user_directory = site.directory / python_path
    user_directory.mkdir(exist_ok=True)
    for module_name in SHADOWING_MODULES:
        (user_directory / f"{module_name}.py").write_text(f"raise SystemExit('Imported the user\\'s {module_name}.py')")
    site.env["PYTHONPATH"] = f"{python_path}:{REPOSITORY_ROOT}"

    result = site.run_command("import", case_file, "--project", "P")

    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("Added 2 queries")


def test_a_command_runs_in_a_deleted_working_directory(site, case_file):
    script = 'mkdir deleted && cd deleted && rmdir ../deleted && exec "$@"'
    arguments = [site.command, "report", site.directory / case_file]
    site.command = "sh"

    result = site.run_command("-c", script, "sh", *arguments)

    assert result.returncode == 0, result.stderr


def test_manage_py_finds_no_missing_migration_and_creates_a_private_secret_key(site):
    site.command = sys.executable
    result = site.run_command(REPOSITORY_ROOT / "manage.py", "makemigrations", "--check")

    assert result.stdout == "No changes detected\n"
    assert stat.S_IMODE((site.directory / "data" / "secret_key").stat().st_mode) == 0o600


def test_the_web_process_imports_no_model_library(site):
    code = "import sys, apter_site.wsgi, apter_site.urls; print({'torch', 'transformers', 'sympy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env=site.env, text=True) == "set()\n"
