"""What can be checked without running a sample: marks, commands, links, and that no public name
goes unmentioned."""

import re
import textwrap
from pathlib import Path

import commands
import marks
import pytest
from pages import BLOCKS, PAGES, ROOT, Page

each_page = pytest.mark.parametrize("page", PAGES, ids=str)


@each_page
def test_every_block_has_a_test(page):
    assert not [f"{block}: {why}" for block in page.blocks if (why := marks.objection(block))]


def test_few_blocks_are_left_unrun():
    unrun = [str(block) for block in BLOCKS if block.marks.get("unrun", "benchmark") != "benchmark"]
    assert len(unrun) <= marks.MOST_UNRUN, unrun


@each_page
def test_commands_name_what_exists(page):
    scripts = [block.code for block in page.blocks if block.language == "sh"]
    scripts += [span for span in page.code_spans() if re.match(r"make |\.ci/run|build/bin/", span)]
    assert not [fault for script in scripts for fault in commands.faults(script)]


@each_page
def test_options_in_tables_of_figures_exist(page):
    folders = [*commands.built_programs().values(), *(ROOT / "bench").glob("*/")]
    spans = page.code_spans() if marks.is_of_figures(page.path) else []
    options = set(commands.OPTION.findall(" ".join(spans))) - {"help"}
    assert not [o for o in options if not any(commands.takes_option(f, o) for f in folders)]


@each_page
def test_excerpts_are_of_files_that_ci_runs(page):
    for block in (block for block in page.blocks if marks.way_of(block) == "excerpt"):
        path = ROOT / block.marks["from"]
        if path.parent != ROOT / ".ci/stages":
            assert path.is_relative_to(ROOT / "examples"), block
            assert path.stem in (path.parent / "CMakeLists.txt").read_text(), f"{path} is not built"
        indented = (textwrap.indent(block.code, " " * width) for width in (0, 4, 8))
        assert any(code in path.read_text() for code in indented), f"{block} is not in {path}"


def dead_links(page):
    anchors = {ROOT / other.path: other.anchors() for other in (*PAGES, page)}
    for link in page.links():
        name, _, anchor = link.partition("#")
        target = (ROOT / page.path.parent / (name or page.path.name)).resolve()
        if "://" not in link and not (
            anchor in anchors.get(target, ()) if anchor else target.exists()
        ):
            yield link


@each_page
def test_links_and_paths_lead_somewhere(page):
    paths = filter(commands.PROJECT_PATH.fullmatch, page.code_spans())
    assert not [*dead_links(page), *(path for path in paths if not (ROOT / path).exists())]


def test_the_readme_links_every_page():
    links = next(page for page in PAGES if str(page) == "README.md").links()
    assert not [str(p) for p in PAGES if p.path.parts[0] == "docs" and str(p) not in links]


def test_the_recorded_interface_is_documented():
    record = "".join(path.read_text() for path in (ROOT / "tests/abi").glob("*.txt"))
    patterns = [
        r"^function (\w+)",
        r"^variable (\w+)",
        r"^command \w+ has (--[\w-]+)",
        r"^weft\.(?:torch\.)?(\w+)",
        r"^weft\.matmul has the keyword (\w+)",
    ]
    names = {name for pattern in patterns for name in re.findall(pattern, record, re.MULTILINE)}
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert len(names) > 80
    assert not names - set(re.findall(r"--[\w-]+|\w+", manual))


@pytest.mark.parametrize(
    "text",
    [
        "    weft info",
        "```\nweft info\n```",
        "```rust\nlet x = 1;\n```",
        "```cuda\nint x;\n```",
        "```text\nweft info\n```",
        "```python unrun=slow\nx = 1\n```",
        "```sh unrun=because\nls\n```",
        "```sh unrun=benchmark\nls\n```",
    ],
)
def test_a_block_that_would_go_untested_is_noticed(text):
    assert marks.objection(*Page(Path("docs/new.md"), text).blocks)


@pytest.mark.parametrize(
    "script",
    [
        "make tests",
        ".ci/run lint",
        "build/bin/weft_absent",
        "bench/cpu/absent.py",
        'race="bench/cpu/race.py --quick"\n$race --quickly',
        "weft bench 1 1 1 --secs 1",
        "if true",
    ],
)
def test_a_stale_command_is_noticed(script):
    assert commands.faults(script)


def test_a_dead_link_is_noticed():
    text = "# A `b`\n[1](#a-b) [2](#b) [3](c-api.md#plans) [4](c-api.md#plan) [5](absent.md)"
    assert list(dead_links(Page(Path("docs/new.md"), text))) == ["#b", "c-api.md#plan", "absent.md"]
