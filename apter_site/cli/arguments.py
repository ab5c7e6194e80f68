"""The subcommands and their options. This module imports none of their implementations."""

from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from pathlib import Path

from apter_site.cli.argument_types import (
    parse_confidence,
    parse_decimal,
    parse_fraction,
    parse_positive_integer,
    parse_prices,
)

SPLITS = ["train", "validation", "test"]
EXPORT_FORMATS = ["cases", "xlsx", "csv", "healthbench", "verl", "sft", "project"]

AddSubcommand = Callable[..., ArgumentParser]


def build_parser() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """Return the command's parser, and each subcommand's parser by name."""
    parser = ArgumentParser(
        prog="apter",
        description="Turns experts' criteria into rewards for training language models.",
        epilog="Django's own commands pass through, such as `apter migrate` and `apter changepassword NAME`.",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_subcommand(name: str, handler: str, summary: str, *, needs_database: bool = False) -> ArgumentParser:
        """`handler` is `module:function` in this package. With `needs_database`, Django is set up before its import."""
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(handler=handler, needs_database=needs_database)
        return subparser

    _add_site_commands(add_subcommand)
    _add_project_commands(add_subcommand)
    _add_generate_command(add_subcommand)
    _add_judge_command(add_subcommand)
    _add_mine_command(add_subcommand)
    _add_analysis_commands(add_subcommand)
    _add_train_command(add_subcommand)
    return parser, subparsers.choices


def _add_site_commands(add_subcommand: AddSubcommand) -> None:
    serve = add_subcommand("serve", "servers:run_site", "start the site, and a worker if REDIS_URL is not set")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on; default: %(default)s")
    serve.add_argument(
        "--processes", type=parse_positive_integer, default=1, metavar="N", help="for a team; needs REDIS_URL"
    )

    worker = add_subcommand("worker", "servers:run_worker", "run jobs")
    worker.add_argument("--queues", default="default,models,gpu", help="default: %(default)s")
    worker.add_argument("--supervised", action="store_true", help=SUPPRESS)
    worker.add_argument("--check", action="store_true", help="only exit 0 if a worker on this host is alive")

    backup = add_subcommand("backup", "backups:run_backup", "write the whole site to a file, while it runs")
    backup.add_argument("output", type=Path, metavar="FILE")

    restore = add_subcommand("restore", "backups:run_restore", "fill a new site from a backup")
    restore.add_argument("file", type=Path, metavar="FILE")

    secrets = add_subcommand("secrets", "secrets:write_secrets", "generate the secrets of a team's stack, once")
    secrets.add_argument("directory", type=Path, metavar="DIRECTORY")
    secrets.add_argument("--database", default="database:5432", metavar="HOST:PORT")
    secrets.add_argument("--redis", default="redis:6379", metavar="HOST:PORT")


def _add_project_commands(add_subcommand: AddSubcommand) -> None:
    importer = add_subcommand(
        "import", "imports:run_import", "add a file, a data set or an archive to a project", needs_database=True
    )
    importer.add_argument("source", metavar="FILE", help="or a data set: a directory, or hf:OWNER/NAME[:CONFIGURATION]")
    importer.add_argument("--project", required=True, help="its name; it is created if it does not exist")
    importer.add_argument("--dry-run", action="store_true", help="print its contents and errors, and stop")
    importer.add_argument("--skip-bad-rows", action="store_true")
    importer.add_argument("--approve", action="store_true", help="take rubrics that have no status as approved")
    importer.add_argument("--split", choices=SPLITS, help="for every query")
    importer.add_argument("--hold-out", action="store_true", help="a fifth of the new queries, for testing")
    importer.add_argument("--column", action="append", metavar="FIELD=HEADING", help="overrides the detected column")
    importer.add_argument("--columns", type=Path, metavar="FILE", help="a saved column mapping")
    importer.add_argument("--save-columns", type=Path, metavar="FILE")

    export = add_subcommand("export", "projects:run_export", "write a project as a file", needs_database=True)
    _add_output_option(export)
    export.add_argument("--project", required=True, help="its name")
    export.add_argument("--format", default="cases", choices=EXPORT_FORMATS)
    export.add_argument("--split", choices=SPLITS, help="only these queries")
    export.add_argument(
        "--least-score",
        type=parse_fraction,
        default=0.8,
        metavar="S",
        dest="min_score",
        help="the minimum score in an SFT set; default: 0.8",
    )

    token = add_subcommand("token", "projects:print_new_token", "print a new API token", needs_database=True)
    token.add_argument("--project", required=True, help="its name")
    token.add_argument("--user", required=True, help="the member that it acts as")
    token.add_argument("--role", required=True, choices=["viewer", "annotator", "expert", "admin"])


def _add_generate_command(add_subcommand: AddSubcommand) -> None:
    generate = add_subcommand("generate", "generate:run_generate", "add rubrics to a case file")
    _add_file_options(generate)
    method = generate.add_mutually_exclusive_group(required=True)
    method.add_argument("--framework", metavar="F", help="an .xlsx, .csv or .json file, or mathematics or medicine")
    method.add_argument("--baseline", choices=["free", "generic"], help="no framework; or one rubric for all")
    _add_model_options(generate, is_model_required=False)
    generate.add_argument("--role-model", action="append", default=[], metavar="ROLE=M", help="another model")
    generate.add_argument("--prompt", action="append", default=[], metavar="ROLE=FILE", help="your own instructions")
    generate.add_argument("--no-refiner", action="store_true")
    generate.add_argument("--analysts", type=int, choices=[1, 2, 3], default=2)
    generate.add_argument(
        "--limit", type=parse_positive_integer, metavar="N", help="only the first N queries with no rubric"
    )
    generate.add_argument("--estimate", action="store_true", help="print the calls and tokens, and stop")
    generate.add_argument("--stages", type=Path, metavar="FILE", help="store each call here, and reuse stored ones")


def _add_judge_command(add_subcommand: AddSubcommand) -> None:
    judge = add_subcommand("judge", "judge:run_judge", "add a model's verdicts to a case file")
    _add_file_options(judge)
    _add_model_options(judge)
    judge.add_argument(
        "--mode", choices=["fast", "array", "reasoned"], help="default: fast, if the model gives probabilities"
    )
    judge.add_argument("--name", help="the judge's name in the verdicts; default: the model's")
    combination = judge.add_mutually_exclusive_group()
    combination.add_argument("--stronger", metavar="M", help="a cascade: this model decides where --model is unsure")
    combination.add_argument("--panel", action="append", default=[], metavar="M", help="another member of a panel")
    judge.add_argument(
        "--confidence", type=parse_confidence, default=0.8, metavar="P", help="below this, --stronger decides"
    )
    judge.add_argument("--no-cache", action="store_true", help="neither read nor write the verdict cache")
    judge.add_argument("--taxonomy", type=Path, metavar="FILE", help="look for its errors, not the rubrics' items")
    judge.add_argument("--every-mode", action="store_true", help="with --taxonomy: no keyword stage")


def _add_mine_command(add_subcommand: AddSubcommand) -> None:
    mine = add_subcommand("mine", "mine:run_mine", "write an error taxonomy of a case file's wrong traces")
    _add_file_options(mine)
    _add_model_options(mine)
    mine.add_argument(
        "--limit", type=parse_positive_integer, default=200, metavar="N", help="max traces to mine; default: 200"
    )
    mine.add_argument("--sample", metavar="M", help="this model first answers the queries that have a reference")
    mine.add_argument(
        "--samples", type=parse_positive_integer, default=2, metavar="N", help="for each query; default: 2"
    )
    mine.add_argument(
        "--max-tokens", type=parse_positive_integer, default=512, metavar="N", help="of a sample; default: 512"
    )
    mine.add_argument("--traces", type=Path, metavar="FILE", help="write the cases here, with their samples and labels")
    mine.add_argument("--prune", action="store_true", help="hold out some queries, and prune the modes on them")
    mine.add_argument("--no-cache", action="store_true", help="neither read nor write the cache of calls")


def _add_analysis_commands(add_subcommand: AddSubcommand) -> None:
    report = add_subcommand("report", "report:run_report", "scores and judge agreement in a case file")
    _add_file_options(report)
    report.add_argument("--json", action="store_true")

    replay = add_subcommand("replay", "replay:run_replay", "run the review queue on a labelled case file")
    _add_file_options(replay)
    replay.add_argument("--judge", required=True, metavar="NAME")
    replay.add_argument(
        "--budget", type=parse_fraction, default=0.1, help="the fraction of verdicts to review; default: 0.1"
    )
    replay.add_argument("--seed", type=int, default=0)
    replay.add_argument("--json", action="store_true")


def _add_train_command(add_subcommand: AddSubcommand) -> None:
    train = add_subcommand("train", "train:run_train", "train one run of a site, with its token in APTER_RUN_TOKEN")
    train.add_argument("--site", required=True, metavar="URL")
    train.add_argument("--run", required=True, type=int, metavar="ID", dest="run_id")
    train.add_argument(
        "--folder", type=Path, metavar="DIR", dest="run_directory", help="for checkpoints; default: ./apter-run-ID"
    )
    train.add_argument("--supervised", action="store_true", help=SUPPRESS)


def _add_file_options(subparser: ArgumentParser) -> None:
    subparser.add_argument("file", type=Path, metavar="FILE", help="a case file, or any file that can be imported")
    _add_output_option(subparser)


def _add_output_option(subparser: ArgumentParser) -> None:
    subparser.add_argument("-o", "--output", type=Path, metavar="FILE", help="instead of standard output")


def _add_model_options(subparser: ArgumentParser, is_model_required: bool = True) -> None:
    subparser.add_argument(
        "--concurrency", type=parse_positive_integer, default=8, metavar="N", help="max concurrent requests; default: 8"
    )
    subparser.add_argument(
        "--model", required=is_model_required, help="a Hugging Face name or a directory, or a model on the server"
    )
    subparser.add_argument(
        "--base-url", default="", metavar="URL", help="an OpenAI-compatible server; key: APTER_API_KEY"
    )
    subparser.add_argument("--weights", default="", metavar="VERSION", help="tells apart weights that share a name")
    for option in ("--calls-per-minute", "--tokens-per-minute"):
        subparser.add_argument(option, type=parse_positive_integer, metavar="N", help="a server's rate limit")
    subparser.add_argument(
        "--prices", type=parse_prices, default=[], metavar="INPUT,OUTPUT[,CACHED]", help="per 1M tokens"
    )
    subparser.add_argument("--cap", type=parse_decimal, metavar="COST", help="stop before the cost exceeds this")
