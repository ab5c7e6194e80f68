"""Reading a framework from a file or a template."""

import pytest

from apter.errors import InvalidInputError
from apter.frameworks.criterion import MAX_CRITERIA, Criterion
from apter.frameworks.reading import load_framework, read_framework
from tests.support.file_formats import build_xlsx, to_bytes

CSV = """Domain,Capability,Criterion,Scope,Weight
Medicine,Safety,Warns,"Says what is urgent, and why",2
Medicine,Safety,Refers,Says whom to see,1.5
Medicine,Drugs,Overdoses,Gives too much,-2
"""
EQUIVALENT_FILES = {
    "byte order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "title and blank rows": "Our criteria\n,,,,\n" + CSV.replace("\n", "\n\n") + ",,,,\n",
    "heading synonyms": CSV.replace(
        "Domain,Capability,Criterion,Scope", "DOMAIN, capability ,Criterion name,Description"
    ),
    "merged cells": CSV.replace("Medicine,Safety,Refers", ",,Refers").replace("Medicine,Drugs", ",Drugs"),
    "group rows": CSV.replace("Medicine,Safety,", ",,").replace(",,Warns", "Medicine,,,,\n,Safety,,,\n,,Warns"),
    "semicolons and decimal commas": "sep=;\n"
    + CSV.replace(",", ";").replace("urgent;", "urgent,").replace("1.5", "1,5").replace("-2", "−2"),
    "tabs": CSV.replace(",", "\t").replace("urgent\t", "urgent,"),
    "duplicate table": CSV + CSV,
    "blank inner group": CSV.replace("Medicine,Safety,Refers", "Medicine,,Refers"),
    "plural headings and total row": CSV.replace("Domain,Capability", "Domains,Capabilities").replace(
        "Weight", "Weight (1-5)"
    )
    + "Total,,,,1.5\n",
}
LAW_SHEET = [["Title"], [], ["ID", "Criterion", "Owner"], [7, "Cites", "x"]]
MULTI_SHEET_WORKBOOK = build_xlsx(
    Legend=[["Criterion", "What"], ["Scope", "Why"]],
    Law=LAW_SHEET,
    Art=[["Criterion", "Scope"], ["Draws"], ["", "?"]],
    Empty=[],
)


def parse_criteria(content, name="f.csv"):
    return read_framework(to_bytes(content), name).criteria


def test_paths_and_weights_are_read():
    assert [(criterion.path, criterion.weight) for criterion in parse_criteria(CSV)] == [
        (("Medicine", "Safety"), 2),
        (("Medicine", "Safety"), 1.5),
        (("Medicine", "Drugs"), -2),
    ]


@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_criteria(variant):
    assert parse_criteria(EQUIVALENT_FILES[variant]) == parse_criteria(CSV)


def test_blank_cell_in_a_repeated_column_skips_the_level():
    header = "Domain,Sub-domain,Capability,Criterion\n"
    criteria = parse_criteria(header + "Maths,Algebra,Solving,A\n" * 2 + "Maths,,Writing,B\n,,,C\nArt,,,D")
    assert [criterion.path for criterion in criteria[1:]] == [("Maths", "Writing"), ("Maths", "Writing"), ("Art",)]


def test_blank_domain_in_the_first_rows_gets_the_default():
    criteria = parse_criteria("Domain,Criterion\n,A\n,B\nArt,C")
    assert [criterion.domain for criterion in criteria] == ["General", "General", "Art"]


def test_no_break_space_in_a_name_is_normalized():
    assert parse_criteria("Criterion\nNames\xa0signs") == parse_criteria("Criterion\nNames signs")


def test_sheet_titles_are_the_default_domains_of_several_sheets():
    assert parse_criteria(MULTI_SHEET_WORKBOOK, "F.XLSX") == [
        Criterion(id="7", name="Cites", domain="Law"),
        Criterion(name="Draws", domain="Art"),
    ]


def test_title_of_a_single_sheet_is_not_a_domain():
    [criterion] = parse_criteria(build_xlsx(Sheet1=LAW_SHEET, Sheet2=[]), "f.xlsx")
    assert criterion.domain == "General"


def test_ignored_sheets_columns_and_rows_are_named_in_notes():
    assert read_framework(MULTI_SHEET_WORKBOOK, "F.XLSX").notes == [
        "The sheet Legend has no header of criteria, and is left out.",
        "These columns are left out: Owner.",
        "Sheet Art, row 3 names no criterion, so only its groups are read.",
    ]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a,b\n1,2", "f.csv", 'column headed "Criterion"'),
        (CSV, "f.pdf", "an .xlsx, .csv or .json file"),
        (CSV, "f.xlsx", "not a readable .xlsx"),
        ("Criterion\nCafé".encode("cp1252"), "f.csv", "not UTF-8"),
        (CSV.replace("1.5", "high"), "f.csv", "Row 3, Weight"),
        (CSV.replace("1.5", "0"), "f.csv", "Row 3, Weight: a weight cannot be 0"),
        (CSV.replace("1.5", '"1,500"'), "f.csv", "two ways"),
        (build_xlsx(Sheet=[["Criterion", "Weight"], ["A", "=-2*1"]]), "f.xlsx", "Row 2, Weight"),
        (CSV.replace("Refers", "Warns"), "f.csv", "Row 2 and row 3 differ"),
        (CSV.replace('why"', "why"), "f.csv", "not closed"),
        (CSV.replace('"', ""), "f.csv", "Row 2 has more cells"),
        ("ID,Criterion\n1,A\n1,B", "f.csv", "share the ID 1"),
        ("Criterion,Scope,Description\nA,B,C", "f.csv", "Scope and Description mean the same"),
        ("Criterion\n" + "\n".join(map(str, range(MAX_CRITERIA + 1))), "f.csv", "at most 5,000"),
        ('{"a": 1}', "f.json", "a list of objects"),
        ("[" * 100_000, "f.json", "not valid JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_invalid_file_error_names_the_cause(content, name, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_criteria(content, name)


@pytest.mark.parametrize(
    ("name", "subdomain_count", "group_count", "criterion_count"),
    [("mathematics", 7, 24, 103), ("medicine", 0, 10, 50)],
)
def test_template_has_the_size_given_in_the_paper(name, subdomain_count, group_count, criterion_count):
    criteria = load_framework(name)
    assert len({criterion.subdomain for criterion in criteria if criterion.subdomain}) == subdomain_count
    assert len({criterion.path for criterion in criteria}) == group_count
    assert len(criteria) == criterion_count


@pytest.mark.parametrize("name", ["mathematics", "medicine"])
def test_template_criteria_have_id_definition_and_examples(name):
    for criterion in load_framework(name):
        assert criterion.id
        assert criterion.definition
        assert criterion.met_example
        assert criterion.unmet_example
